# yaml-language-server: $schema=/usr/share/millrace/schema.json
#
# The service reads every .yaml and .yml file in this folder as one configuration. As it comes, it only
# copies the lines of /var/log/millrace-test.log, if you make that file, to `journalctl -u millrace`.
#
#   millrace init -o /etc/millrace/agent.yaml    replaces this file with one that ships your logs to Kafka
#   systemctl enable --now millrace              starts the agent, now and at each boot
#   systemctl reload millrace                    applies a change
#
# The service does not see /home, /root or /tmp. See /usr/share/doc/millrace/service.md for that, and
# reference.md beside it for every setting.

data_dir: /var/lib/millrace

# kafka:
#   brokers: [127.0.0.1:9092]

sources:
  logs:
    type: file
    paths: [/var/log/millrace-test.log]

sinks:
  # Change this before you add the system's own logs: what it prints goes into them, and would be read again.
  out:
    type: stdout
    # type: kafka
    # topic: logs
