- id: machine-config-check
  name: Check machine configuration
  description: Checks the MachineConfigs, Butane configs and kustomizations of the repository.
  language: node
  entry: machine-config-server check
  args: [.]
  # A patch or a pool has a meaning only together with the files around it.
  pass_filenames: false
  files: \.(ya?ml|json|bu|ign)$
