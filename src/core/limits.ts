export const MIB = 1024 * 1024

/** Limits on input, well above real use: etcd holds at most 1.5 MiB of a MachineConfig. */
export const LIMITS = {
  fileBytes: 16 * MIB,
  /** A file that a command reads once, which may be the dump of a whole cluster. */
  dumpBytes: 480 * MIB,
  /** What is kept of a must-gather that is read as an archive. */
  archiveBytes: 1024 * MIB,
  /** What is read of a server's answer. */
  answerBytes: 128 * MIB,
  nesting: 64,
  /** What the aliases of one YAML file add to it. */
  yamlValues: 2_000_000,
  jsonValues: 1_000_000,

  /** What the parameters of Templates add to one file. */
  templateBytes: 2 * MIB,
  /** All the gzip that one translation unpacks. */
  unpackedBytes: 32 * MIB,
  /** Inline configs within inline configs. */
  childDepth: 10,
  /** Each one that is joined copies the lists of its parent. */
  inlineChildren: 1000,
  /** Of one code in one file. */
  findingsOfAKind: 50,
} as const
