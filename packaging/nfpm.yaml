# The deb and the rpm. They own nothing under /var/lib/beanrow, so no upgrade, removal or purge touches a queue.
name: beanrow
arch: ${ARCH}
version: ${VERSION}
section: admin
maintainer: The beanrow authors
homepage: https://github.com/beanrow/beanrow
license: MIT
description: |-
  supervisor for queue workers
  beanrow runs worker commands, hands them jobs, keeps slow jobs alive and
  restarts workers without a pause. It works on its own durable queue, on
  beanstalkd or on Redis.
contents:
  - {src: "${STAGE}/beanrow", dst: /usr/bin/beanrow, expand: true}
  - {src: packaging/beanrow.service, dst: /usr/lib/systemd/system/beanrow.service}
  - {src: packaging/workers.yaml, dst: /etc/beanrow/workers.yaml, type: config|noreplace}
  - {src: "${STAGE}/man/*", dst: /usr/share/man/man1/, expand: true}
  - {src: "${STAGE}/completions/beanrow.bash", dst: /usr/share/bash-completion/completions/beanrow, expand: true}
  - {src: "${STAGE}/completions/beanrow.fish", dst: /usr/share/fish/vendor_completions.d/beanrow.fish, expand: true}
  - {src: "${STAGE}/completions/_beanrow", dst: /usr/share/zsh/vendor-completions/_beanrow, expand: true, packager: deb}
  - {src: "${STAGE}/completions/_beanrow", dst: /usr/share/zsh/site-functions/_beanrow, expand: true, packager: rpm}
  - {src: "${STAGE}/NOTICES", dst: /usr/share/doc/beanrow/NOTICES, expand: true}
  - {src: LICENSE, dst: /usr/share/doc/beanrow/copyright}
  - {src: README.md, dst: /usr/share/doc/beanrow/README.md}
  - {src: CHANGELOG.md, dst: /usr/share/doc/beanrow/CHANGELOG.md}
  - {src: docs, dst: /usr/share/doc/beanrow/docs, type: tree}
scripts:
  postinstall: packaging/scripts/postinstall
  preremove: packaging/scripts/preremove
