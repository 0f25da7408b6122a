import type { FastifyPluginCallback } from 'fastify'
import { type AdmissionRequest, admissionReview } from '../schemas/kubernetes.js'
import type { Verdict } from '../src/admission/verdict.js'
import { problem } from '../src/core/finding.js'
import { sendProblem } from './lib/problem.js'

type Judge = (request: AdmissionRequest) => Promise<Verdict>

const MOST_REASONS = 20
const CONTROL_CHARACTER = /\p{Cc}/gu

function firstFew(reasons: string[]): string[] {
  const more = reasons.length - MOST_REASONS
  return more > 0 ? [...reasons.slice(0, MOST_REASONS), `And ${more} more.`] : reasons
}

function responseFor(uid: string, { denials, warnings }: Verdict): object {
  const allowed = denials.length === 0
  // Warnings travel as headers, and the API server drops one that has a control character.
  const headers = firstFew(warnings).map((warning) => warning.replace(CONTROL_CHARACTER, ' '))
  return {
    uid,
    allowed,
    status: allowed ? undefined : { code: 403, message: firstFew(denials).join('\n') },
    warnings: headers.length > 0 ? headers : undefined,
  }
}

/** A validating webhook for MachineConfigs. */
export const admissionRoute: FastifyPluginCallback<{ judge: Judge }> = (app, { judge }, done) => {
  app.post('/validate', async ({ body }, reply) => {
    const request = admissionReview.safeParse(body).data?.request
    if (!request) {
      sendProblem(reply, problem('bad-request', 'the body is not an AdmissionReview'))
      return reply
    }
    const response = responseFor(request.uid, await judge(request))
    return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response }
  })
  done()
}
