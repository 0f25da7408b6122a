// The yardstick: Node's own server, writing one Buffer to every socket. Usage: bare.js BODY PORT TLS_PORT CERT KEY
import { readFileSync } from 'node:fs'
import http from 'node:http'
import https from 'node:https'

const [bodyFile, port, tlsPort, cert, key] = process.argv.slice(2)
const body = readFileSync(bodyFile)
const answer = (_request, response) =>
  response.writeHead(200, { 'content-type': 'application/json', 'content-length': body.length }).end(body)

https
  .createServer({ cert: readFileSync(cert), key: readFileSync(key) }, answer)
  .listen({ host: '127.0.0.1', port: tlsPort, backlog: 8192 })
http.createServer(answer).listen({ host: '127.0.0.1', port, backlog: 8192 })
