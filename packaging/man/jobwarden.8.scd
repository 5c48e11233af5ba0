jobwarden(8)

# NAME

jobwarden - guard, and optionally schedule, the jobs of a compute node

# SYNOPSIS

*jobwarden* [*--config* _FILE_] [*--check-config*]

# DESCRIPTION

*jobwarden* sees a job that keeps more threads busy than it has CPUs, outgrows
its memory, or leaves processes behind. It warns, throttles or kills, and keeps
the evidence for *agentctl why-killed*. It guards the jobs of Slurm, LSF and
PBS, and alone on one node it is a scheduler itself.

It runs in the foreground. Without root it runs and watches only the jobs of
its own user.

# OPTIONS

*--config* _FILE_
	The settings; see *jobwarden.toml*(5).

*--check-config*
	Check the settings and exit, with status 1 if they are refused.

*--version*, *--help*
	Print that and exit.

# PROFILES

The packages install settings that only observe. To act, copy a profile over
them:

```
cp /usr/share/jobwarden/profiles/guard.toml /etc/jobwarden/jobwarden.toml
systemctl restart jobwarden
agentctl doctor
```

*guard*
	Beside Slurm, LSF or PBS. Warns and throttles.

*standalone*
	A lab server. Schedules jobs, throttles threads, and kills at the memory
	limit.

*login*
	A login node. Warns and throttles users who do heavy work.

# UNITS

*jobwarden.service*
	The daemon. Stopping or restarting it leaves jobs running, and lifts every
	throttle.

*jobwarden-jobs.service*
	The jobs that jobwarden has started. It refuses to be stopped by hand.

# SIGNALS

*SIGHUP* reloads the settings; a file with a mistake keeps the old ones.
*SIGTERM* and *SIGINT* stop the daemon.

# FILES

_/etc/jobwarden/jobwarden.toml_
	The settings.

_/etc/jobwarden/environment_
	Variables for other schedulers' commands, such as SLURM_CONF. Optional.

_/var/lib/jobwarden_
	Jobs, verdicts and the flight recorder.

_/usr/share/jobwarden/manual_
	The whole manual.

# SEE ALSO

*agentctl*(1), *jobwarden.toml*(5)
