export const config = (version, sections = {}, ignition = {}) => ({ ignition: { version, ...ignition }, ...sections })
export const files = (...list) => ({ storage: { files: list } })
export const base64Url = (bytes) => `data:;base64,${Buffer.from(bytes).toString('base64')}`
export const inline = (child) => ({ source: base64Url(JSON.stringify(child)) })

export const withSeverity = ({ findings }, wanted) => findings.filter(({ severity }) => severity === wanted)
export const errorsOf = (result) => withSeverity(result, 'error')
export const pathsOf = (result, severity = 'error') => withSeverity(result, severity).map(({ path }) => path)
export const brief = ({ code, path, needs }) => `${code} ${path}${needs ? ` needs ${needs}` : ''}`
