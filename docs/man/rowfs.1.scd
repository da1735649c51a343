rowfs(1)

# NAME

rowfs - a filesystem in which joins, sorts and SQL over data files are files

# SYNOPSIS

*rowfs mount* _SOURCE_ _MOUNTPOINT_ [*-f*] [*-o* _OPTIONS_] [_SETTINGS_]++
*rowfs unmount* _MOUNTPOINT_++
*rowfs submit* _MOUNTPOINT_ [_SPEC_] [*--wait*] [*--check*]++
*rowfs status* _MOUNTPOINT_ [_NAME_] [*--watch*] [*--json*]++
*rowfs run* _SOURCE_ [_SPEC_] [_SETTINGS_]

# DESCRIPTION

Mounting shows the files in _SOURCE_ as datasets. Writing a spec to the mount's
*control* file makes a view appear as a read-only file. A view is computed when
it is first opened or its size is asked, is cached, and is computed again when
an input changes. A view that fails gives an I/O error and no rows.

_SOURCE_ is a directory of data or a mount configuration file. _SPEC_ is the
spec's text, *@*_FILE_, or standard input when left out. *rowfs-spec*(5)
describes specs and the configuration.

# COMMANDS

*mount*
	Mounts, and returns once the mount answers. The daemon logs to syslog; with
	*-f* it stays in the foreground and logs to stderr. SIGTERM unmounts. *-o*
	takes FUSE options such as *allow_other*, and the settings below spelt as
	*memory=4G* or *cache_dir=*_DIR_.

*unmount*
	Unmounts, and returns once the daemon has ended.

*submit*
	Writes specs to *control*, and prints each view's path or the whole error.
	*--wait* computes each view, with a progress bar on a terminal. *--check*
	only says whether the specs would be taken.

*status*
	Prints a table of the jobs, or one job with its counters and error.
	*--watch* keeps it up to date, and *--json* prints JSON.

*run*
	Writes the last spec's view to standard output, with no mount and no stored
	state. A bare SELECT is a spec here. No row is written until it is certain.

# SETTINGS

*--threads* _N_
	Workers for each job. The default is the CPUs that the process may use.

*--memory* _SIZE_
	Memory for all jobs together; the rest spills to disk. The default is half
	of RAM or of the cgroup's limit.

*--cache-dir* _DIR_
	Results and spill files, which are safe to delete. The default is
	_$XDG_CACHE_HOME/rowfs_.

*--cache-size* _SIZE_
	The most that results may take. The default is half of the free space.

*--state-dir* _DIR_
	Submitted specs and imported rows. The default is a directory for _SOURCE_
	under _$XDG_STATE_HOME/rowfs_.

# THE TREE

*control*
	Write specs here. Reading gives one JSON line for each outcome.

*datasets/*_NAME_*/*
	Each dataset's files, byte for byte.

*views/*
	The views. One with parts is a directory.

*jobs/*_NAME_*/*
	*spec.json*, *status.json*, *schema.json* and *plan.json*, which compute
	nothing; and *preview*, *rejects* and *dropped*, which are computed when
	read.

*log*
	One JSON line for each computation.

# MOUNTING AT BOOT

A line in _/etc/fstab_:

```
/srv/data /mnt/data fuse.rowfs allow_other,memory=4G,nofail 0 0
```

Or *systemctl enable --now rowfs@*_NAME_, which mounts the configuration
_/etc/rowfs/NAME.json_ on _/run/rowfs/NAME_, with any secrets in
_/etc/rowfs/NAME.env_.

# ENVIRONMENT

*ROWFS_SIMD*
	The widest vector instructions to use: *off*, *neon*, *avx2* or *avx512*.
	Results do not depend on it.

# EXIT STATUS

0 for success, 1 for a failure (for *status*, a failed job too), and 2 for wrong
usage.

# EXAMPLES

```
rowfs mount data/ mnt/
echo '{"name":"pay","join":{"from":["employees","salaries"],"on":"emp_no"}}' \\
    > mnt/control
cat mnt/views/pay.csv
rowfs unmount mnt/
```

# SEE ALSO

*rowfs-spec*(5), *fusermount3*(1), *mount.fuse3*(8)
