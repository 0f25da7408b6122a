export async function findingsOf(server, wanted) {
  const { findings } = await server.status()
  return findings.filter(({ code }) => code === wanted)
}

export const messagesOf = async (server, code) => (await findingsOf(server, code)).map(({ message }) => message)
