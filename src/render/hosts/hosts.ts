import type { MachineConfig } from '../../../schemas/kubernetes.js'
import {
  failedWith,
  failuresOf,
  type Finding,
  firstOfEachFile,
  isError,
  ok,
  type Problem,
  problem,
  problemOf,
  type Result,
} from '../../core/finding.js'
import { addTo } from '../../core/lists.js'
import { parseMacAddress, splitMacList } from '../../core/mac-address.js'
import type { Model } from '../../ignition/model.js'
import type { Manifest } from '../../kubernetes/manifest.js'
import { isHostConfig } from '../../machineconfig/objects.js'
import type { ParsedMachineConfig } from '../../machineconfig/read.js'
import type { Snapshot } from '../../sources/snapshot.js'
import {
  hostConfigErrors,
  hostError,
  hostModelOf,
  hostNameOf,
  macAddressesOf,
  MACS_FIELD,
  NAME_FIELD,
} from './host-config.js'

/** What a client says about itself, as it wrote it. */
export interface HostQuery {
  name?: string
  /** One MAC address, or several separated by commas. */
  mac?: string
  /** A parameter of its URL that the server does not know, and that may be meant to name a host. */
  strayParameter?: string
}

export interface Host {
  name: string
  model: Model
  /** Warnings and notes about its config. */
  findings: Finding[]
}

/** Anything else may be a token that was put in the URL. */
const PLAIN_NAME = /^[a-z][a-z_;-]{0,23}$/i

function notUnderstood(parameter: string): Problem {
  const named = PLAIN_NAME.test(parameter) ? `the parameter ${parameter}` : 'a parameter'
  return problem('bad-parameter', `its URL has ${named}, which is not understood and may be meant to name a host`)
}

const MOST_MACS = 16

type HostManifest = Manifest<MachineConfig>

/** The hosts of one snapshot, by name and by MAC address. Each one's config is read when it is first needed. */
export class Hosts {
  readonly #byName = new Map<string, HostManifest[]>()
  readonly #byMac = new Map<string, HostManifest[]>()
  readonly #hosts = new Map<string, Result<Host>>()

  constructor(
    private readonly snapshot: Pick<Snapshot, 'pools' | 'machineConfigs' | 'findings'>,
    private readonly read: (manifest: HostManifest) => ParsedMachineConfig,
  ) {
    for (const manifest of snapshot.machineConfigs.filter(({ metadata }) => isHostConfig(metadata))) {
      addTo(this.#byName, hostNameOf(manifest), manifest)
      for (const mac of macAddressesOf(manifest)) addTo(this.#byMac, mac, manifest)
    }
  }

  get names(): string[] {
    return [...this.#byName.keys()].toSorted()
  }

  get #mayHaveHosts(): boolean {
    return this.#byName.size > 0 || this.snapshot.findings.some(isError)
  }

  /** The name of the one host that a query means, even if its config is broken. */
  nameOf(query: HostQuery): string | undefined {
    const names = this.#namesFor(query)
    return names.length === 1 ? names[0] : undefined
  }

  /** The MAC addresses that a query gives, and those of the host that it means. */
  macsOf(query: HostQuery): string[] {
    const given = splitMacList(query.mac ?? '').flatMap((entry) => parseMacAddress(entry) ?? [])
    const configured = (this.#byName.get(this.nameOf(query) ?? '') ?? []).flatMap(macAddressesOf)
    return [...new Set([...configured, ...given])].slice(0, MOST_MACS)
  }

  /** The host that a query means. There is none when the query is empty, or while no host config exists. */
  find(query: HostQuery = {}): Result<Host | undefined, Problem> {
    if (query.strayParameter !== undefined && this.#mayHaveHosts) return notUnderstood(query.strayParameter)
    if (query.name === undefined && query.mac === undefined) return ok(undefined)
    const names = this.#namesFor(query)
    if (names.length === 0) return this.#unknown(query)

    const hosts = names.map((name) => this.named(name))
    const errors = hosts.flatMap((host) => (host.ok ? [] : host.findings))
    if (errors.length > 0) return problemOf('invalid-input', errors)
    if (names.length === 1) return ok(hosts[0]?.value)
    const remedy = 'Correct the URL, or the MAC addresses in the host configs.'
    return problem('unknown-host', `the request matches several hosts: ${names.join(', ')}`, remedy)
  }

  /** One of `names`, or all that is wrong with its config. */
  named(name: string): Result<Host> {
    const host = this.#hosts.get(name) ?? this.#load(name)
    this.#hosts.set(name, host)
    return host
  }

  /** A name must be known, unless iPXE has left it empty. Of a machine's MAC addresses, one is enough. */
  #namesFor({ name, mac = '' }: HostQuery): string[] {
    if (name && !this.#byName.has(name)) return []
    const manifests = splitMacList(mac).flatMap((entry) => this.#byMac.get(parseMacAddress(entry) ?? '') ?? [])
    const names = manifests.map(hostNameOf)
    return [...new Set(name ? [name, ...names] : names)]
  }

  #unknown({ name, mac = '' }: HostQuery): Result<undefined, Problem> {
    // A file that cannot be read may hold this host's config, and may be the first to hold any.
    // So may a host config that has no name.
    const unreadable = [...this.snapshot.findings, ...failuresOf([this.named('')])].filter(isError)
    if (unreadable.length > 0) return problemOf('invalid-input', unreadable)
    if (this.#byName.size === 0) return ok(undefined)
    if (name) return problem('unknown-host', 'no host config has this name')
    if (splitMacList(mac).some(parseMacAddress)) return problem('unknown-host', 'no host config lists this MAC address')
    const remedy = 'Correct the URL. It should end like ?host=NAME or ?mac=52:54:00:ab:cd:ef.'
    return problem('unknown-host', 'the request holds neither a name nor a MAC address', remedy)
  }

  #load(name: string): Result<Host> {
    const manifests = this.#byName.get(name) ?? []
    const all = manifests.flatMap((manifest) => [
      ...hostConfigErrors(manifest, this.snapshot.pools),
      ...this.#clashes(manifest),
      ...this.read(manifest).findings,
    ])
    const findings = firstOfEachFile(all)
    const read = manifests[0] && this.read(manifests[0]).model
    if (!read) return failedWith(findings)
    const model = hostModelOf(read)
    if (!model.ok) return failedWith([...findings, ...model.findings])
    return findings.some(isError) ? failedWith(findings) : ok({ name, model: model.value, findings })
  }

  #clashes(manifest: HostManifest): Finding[] {
    const name = hostNameOf(manifest)
    const findings: Finding[] = []
    const namesake = this.#byName.get(name)?.find((other) => other !== manifest)
    if (namesake) {
      const message = `MachineConfig ${namesake.name} is for the same host`
      findings.push(hostError(manifest, NAME_FIELD, message, 'Correct the label, or join the two MachineConfigs.'))
    }
    for (const mac of macAddressesOf(manifest)) {
      const rival = this.#byMac.get(mac)?.find((other) => hostNameOf(other) !== name)
      if (!rival) continue
      const message = `${mac} is also a MAC address of host ${hostNameOf(rival)}`
      findings.push(hostError(manifest, MACS_FIELD, message, 'Remove the address from one of the two hosts.'))
    }
    return findings
  }
}
