import type { FastifyPluginCallback } from 'fastify'
import { admissionReview, type AdmissionRequest } from '../schemas/kubernetes.js'
import { problem } from '../src/core/problem.js'
import type { Verdict } from '../src/report/admission.js'
import { sendProblem } from './lib/problem.js'

type Judge = (request: AdmissionRequest) => Promise<Verdict>

const MOST_REASONS = 20
const CONTROL_CHARACTER = /\p{Cc}/gu

/** A validating webhook for MachineConfigs. */
export const admissionRoute: FastifyPluginCallback<{ judge: Judge }> = (app, { judge }, done) => {
  app.post('/validate', async ({ body }, reply) => {
    const request = admissionReview.safeParse(body).data?.request
    if (!request) return sendProblem(reply, problem('bad-request', 'the body is not an AdmissionReview'))
    const { denials, warnings } = await judge(request)
    return reply.send({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      response: {
        uid: request.uid,
        allowed: denials.length === 0,
        ...(denials.length > 0 && { status: { code: 403, message: denials.slice(0, MOST_REASONS).join('\n') } }),
        // They travel as headers, and the API server drops one that has a control character.
        ...(warnings.length > 0 && {
          warnings: warnings.slice(0, MOST_REASONS).map((warning) => warning.replace(CONTROL_CHARACTER, ' ')),
        }),
      },
    })
  })
  done()
}
