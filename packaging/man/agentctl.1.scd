agentctl(1)

# NAME

agentctl - run jobs, and find out what happened to them

# SYNOPSIS

*agentctl* [*--socket* _PATH_] _COMMAND_ [_options_]

# DESCRIPTION

*agentctl* talks to *jobwarden*(8). Each command takes *--json*, and lists its
options under *--help*.

# ANY JOB

*why-killed* _JOB_
	Explain what happened to a job, and what to change. It needs no daemon where
	the nodes publish verdicts in a shared directory.

*report* _JOB_
	Show what a job has used, and what to ask for next time.

*jobs* [*--all*]
	List running and waiting jobs; with *--all*, ended ones too.

*wait* _JOB_...
	Return when these jobs have ended.

# THE NODE'S OWN JOBS

*submit* [_options_] _SCRIPT_ [_ARGUMENT_...]
	Queue a job. The options are those of sbatch.

*cancel* _JOB_...
	End jobs, or take them off the queue.

# THE NODE

*status*, *topology*, *top*
	Show the node's state; draw its cores; watch both live.

*doctor*
	Show what works, what does not, and the fix.

*why-throttled*
	Explain a warning or a throttle on a login node.

*replay* *--config* _FILE_
	List what other settings would have done to past jobs.

# ENVIRONMENT

*JOBWARDEN_SOCKET*
	The daemon's socket, unless *--socket* names it.

*JOBWARDEN_VERDICT_DIR*
	The shared directory of verdicts.

*NO_COLOR*
	Turns colour off. There is none in a pipe either.

# EXIT STATUS

0 for success, 1 for a failure, 2 for a wrong command line.

# SEE ALSO

*jobwarden*(8), and the manual in _/usr/share/jobwarden/manual_.
