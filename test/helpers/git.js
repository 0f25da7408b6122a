import { join } from 'node:path'
import { directory, write } from './files.js'
import { launch } from './processes.js'

export async function git(cwd, ...args) {
  const identity = ['-c', 'user.name=a', '-c', 'user.email=a@example.test']
  const { code, stdout, stderr } = await launch('git', [...identity, ...args], { cwd }).ended
  if (code !== 0) throw new Error(stderr)
  return stdout
}

export async function commit(repository, files) {
  for (const [name, contents] of Object.entries(files)) write(join(repository, name), contents)
  await git(repository, 'add', '.')
  await git(repository, 'commit', '--message=change')
}

export async function repositoryWith(files) {
  const repository = directory()
  await git(repository, 'init')
  await commit(repository, files)
  return repository
}
