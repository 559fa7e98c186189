# The settings of watchkv.service. After a change: systemctl restart watchkv
# The keys are the flags of `watchkv serve`; see watchkv(1).

# The service may write only here, in /var/log/watchkv and in /run/watchkv.
data-dir: /var/lib/watchkv

# Whoever can connect may read and write everything, so set up TLS and users before you widen this.
listen-client-urls: http://localhost:2379

log-outputs: [systemd/journal]

# History is kept until it is compacted.
#auto-compaction-retention: 24h
