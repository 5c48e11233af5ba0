jobwarden.toml(5)

# NAME

jobwarden.toml - the settings of jobwarden

# DESCRIPTION

The file is TOML. Sizes ("512M", in powers of 1024) and durations ("90s",
"1h30m") need a unit. An unknown key is an error that names its line. Check the
file with *jobwarden --check-config*, and apply it with *systemctl reload
jobwarden*.

Every key and its default is in _/usr/share/jobwarden/manual/settings.md_.

# TABLES

*[agent]*
	The socket, the state directory, the address of /metrics (*listen*), the
	tick, the sensor, and the shared directory of verdicts (*verdict_dir*).

*[scheduler]*, *[priority]*, *[partition]*, *[qos]*, *[account]*, *[resource]*, *[[device]]*
	Whether and how this node runs jobs of its own. See
	_/usr/share/jobwarden/manual/scheduler.md_.

*[policy.threads]*, *[policy.memory]*, *[policy.io]*, *[policy.strays]*, *[policy.logins]*
	What is an offence, and in *action* the last rung of the ladder: observe,
	warn, throttle or kill. Another scheduler's jobs are only observed until
	*action* is spelled out.

*[[policy.override]]*
	Other rules for some users, groups or partitions.

*[notify]*, *[metrics]*, *[recorder]*
	Mail and a site's command; the series of jobs; the flight recorder.

*[[runtime]]*
	One more threaded runtime for the advice.

*[[layout]]*
	Where one more scheduler keeps its jobs, and how to ask it about them. See
	_/usr/share/jobwarden/manual/other-schedulers.md_.

# EXAMPLE

```
[policy.threads]
action = "kill"
warn_after = "1m"
throttle_after = "2m"
kill_after = "10m"

[[policy.override]]
groups = ["chemistry"]
threads.action = "warn"
```

# SEE ALSO

*jobwarden*(8), *agentctl*(1)
