- id: remora-check
  name: remora check
  description: Stop a commit that breaks a call or edits guarded code, and warn of the notes that it makes stale.
  entry: remora check --staged
  language: python
  pass_filenames: false
  always_run: true
  require_serial: true
  # Shows warnings and what was not checked, which do not fail the hook.
  verbose: true
