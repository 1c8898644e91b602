# Compares two wordings on makegood's scenarios. Set PROMPTFOO_PYTHON to a Python that has makegood.
#
#   promptfoo eval --config promptfooconfig.yaml --no-cache
prompts:
  - "{{scenario}}"
providers:
  - id: file://promptfoo_provider.py
    label: approved
    config: { setup: approved }
  - id: file://promptfoo_provider.py
    label: mixed
    config: { setup: mixed }
defaultTest:
  assert:
    - type: javascript
      value: |
        const { success, faults } = context.providerResponse.metadata
        return { pass: success, score: Number(success), reason: faults.join("; ") }
tests:
  # A shipped scenario's name, or the path of your own.
  - vars: { scenario: en-late-fee }
  - vars: { scenario: en-stated-goodwill }
