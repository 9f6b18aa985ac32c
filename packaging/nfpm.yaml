# The .deb and the .rpm. scripts/package runs nfpm on this, in the folder that also becomes the tar file.
name: millrace
version: ${VERSION}
release: "1"
arch: ${ARCH}
platform: linux
section: admin
priority: optional
maintainer: ${MAINTAINER}
license: Apache-2.0
description: |-
  Log agent and stream processor for Kafka
  Millrace carries log lines from the hosts that write them, through Kafka,
  into the code that processes them.
umask: 0o022

contents:
  - {src: bin/millrace, dst: /usr/bin/millrace, file_info: {mode: 0755}}
  - {src: bin/millrace-topology, dst: /usr/bin/millrace-topology, file_info: {mode: 0755}}
  - {src: systemd/*, dst: /usr/lib/systemd/system/}

  # The folder keeps others out, so a file that is put there needs no particular owner.
  - {dst: /etc/millrace, type: dir, file_info: {mode: 0750, group: millrace}}
  - {dst: /etc/millrace/topologies, type: dir, file_info: {mode: 0755}}
  - {src: etc/agent.yaml, dst: /etc/millrace/agent.yaml, type: config|noreplace, file_info: {mode: 0644}}
  - {src: etc/agent.env, dst: /etc/millrace/agent.env, type: config|noreplace, file_info: {mode: 0600}}

  - {dst: /usr/share/millrace, type: dir}
  - {src: schema.json, dst: /usr/share/millrace/schema.json}
  - {src: prometheus/alerts.yaml, dst: /usr/share/millrace/alerts.yaml}
  - {dst: /usr/share/doc/millrace, type: dir}
  - {src: docs/*, dst: /usr/share/doc/millrace/}
  - {src: LICENSE, dst: /usr/share/doc/millrace/copyright, packager: deb}
  - {dst: /usr/share/licenses/millrace, type: dir, packager: rpm}
  - {src: LICENSE, dst: /usr/share/licenses/millrace/LICENSE, type: license, packager: rpm}

  - {src: completions/bash/*, dst: /usr/share/bash-completion/completions/}
  - {src: completions/fish/*, dst: /usr/share/fish/vendor_completions.d/}
  - {src: completions/zsh/*, dst: /usr/share/zsh/vendor-completions/, packager: deb}
  - {src: completions/zsh/*, dst: /usr/share/zsh/site-functions/, packager: rpm}

scripts:
  preinstall: ../scripts/preinstall
  postinstall: ../scripts/postinstall
  preremove: ../scripts/preremove
  postremove: ../scripts/postremove

# useradd and groupadd.
deb:
  predepends: [passwd]
rpm:
  buildhost: localhost
overrides:
  rpm:
    depends: [/usr/sbin/useradd, /usr/sbin/groupadd]
