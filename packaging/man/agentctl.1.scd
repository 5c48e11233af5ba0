agentctl(1)

# NAME

agentctl - run jobs, and find out what happened to them

# SYNOPSIS

*agentctl* [*--socket* _PATH_] _COMMAND_ [_options_]

# DESCRIPTION

*agentctl* talks to *jobwarden*(8). Each command lists its options under
*--help*, and all but *run* take *--json*.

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
	Queue a job. The options are those of sbatch, and the script may have
	\#SBATCH, #BSUB or #PBS lines.

*check* _SCRIPT_
	Show what a script asks for, and what is wrong with it.

*run* [_options_] _COMMAND_...
	Run a job at this terminal; inside a job, run a step. The options are those
	of srun.

*why-pending* _JOB_
	Explain why a job waits, and when it should start.

*cancel*, *hold*, *release*, *requeue* _JOB_...
	End jobs; keep them from starting; let them start; stop and queue them again.

*partitions*, *shares*
	Show partitions, licences and devices; show fair-share.

*force* _JOB_..., *drain* [_REASON_], *resume*
	For admins: start jobs ahead of all others; let no job start; undo that.

*place* _N_..., *simulate* _LOG_
	Without a daemon: show where jobs would be placed; run a workload log through
	the scheduler.

sbatch, srun, squeue, bsub, bjobs and their kin are in
_/usr/libexec/jobwarden/fronts_. Put that on your PATH to use them.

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
