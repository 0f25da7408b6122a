import { join } from 'node:path'
import { file } from '../helpers/files.js'
import { launch } from '../helpers/processes.js'
import { needs, program, ROOT } from '../helpers/programs.js'
import t from '../helpers/tap.js'

t.test("the patch changes only the image and the user of the server's container", needs('kubectl'), async (t) => {
  const container = (name) => ({ name, image: 'operator', args: ['bootstrap'], securityContext: { privileged: true } })
  const [controller, server] = [container('machine-config-controller'), container('machine-config-server')]
  const spec = { hostNetwork: true, initContainers: [controller], containers: [server] }
  const pod = { apiVersion: 'v1', kind: 'Pod', metadata: { name: 'bootstrap' }, spec }

  const patch = join(ROOT, 'deploy/bootstrap/pod-patch.yaml')
  const args = ['patch', '--local', '-f', file('pod.json', pod), '--patch-file', patch, '-o', 'json']
  const { stdout } = await launch(program('kubectl'), args).ended
  const ours = {
    image: 'registry.example.com/machine-config-server:1.3.0',
    securityContext: { privileged: true, runAsUser: 0 },
  }
  t.strictSame(JSON.parse(stdout), { ...pod, spec: { ...spec, containers: [{ ...server, ...ours }] } })
})
