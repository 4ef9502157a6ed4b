version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - funlen
    - gocognit
    - gocritic
    - godox
    - intrange
    - lll
    - misspell
    - modernize
    - nolintlint
    - reassign
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      # Imports run one way: cli -> app -> supervisor -> runner, queue, config. Only the wiring names a concrete queue.
      rules:
        leaves:
          files: ["**/queue/*.go", "**/runner/**.go", "!$test"]
          list-mode: lax
          allow: [github.com/beanrow/beanrow/internal/eager]
          deny:
            - pkg: github.com/beanrow/beanrow
              desc: the queue contract and the runner know nothing of the rest of beanrow
        queues:
          files: ["**/queue/*/**.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/beanrow/beanrow/internal/eager
            - github.com/beanrow/beanrow/internal/testenv
            - github.com/beanrow/beanrow/internal/wait
            - github.com/beanrow/beanrow/queue
          deny:
            - pkg: github.com/beanrow/beanrow
              desc: a queue knows nothing of the rest of beanrow
        config:
          files: ["**/config/**.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/beanrow/beanrow/config
            - github.com/beanrow/beanrow/queue$
            - github.com/beanrow/beanrow/queue/redis/redisurl
          deny:
            - pkg: github.com/beanrow/beanrow
              desc: config imports only the queue contract and the syntax of Redis URLs
        supervisor:
          files: ["**/supervisor/**.go", "!$test"]
          list-mode: lax
          allow:
            - github.com/beanrow/beanrow/config
            - github.com/beanrow/beanrow/internal/logs
            - github.com/beanrow/beanrow/internal/wait
            - github.com/beanrow/beanrow/queue$
            - github.com/beanrow/beanrow/runner
            - github.com/beanrow/beanrow/sdk
            - github.com/beanrow/beanrow/supervisor
          deny:
            - pkg: github.com/beanrow/beanrow
              desc: the supervisor knows neither its callers nor a concrete queue
        size:
          files: ["!$test"]
          deny:
            - pkg: text/template
              desc: it makes the linker keep each method of each type, which adds a third to the binary and its memory
        cli:
          files: ["**/internal/**.go", "!**/internal/cli/**", "!$test"]
          deny:
            - pkg: github.com/beanrow/beanrow/internal/cli
              desc: only main imports the CLI
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    funlen:
      lines: 70
      statements: -1
    gocognit:
      min-complexity: 25
    lll:
      line-length: 120
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: exported
          disabled: true
        - name: file-length-limit
          arguments: [{max: 500}]
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [funlen, gocognit, unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/beanrow/beanrow]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
