/* The entries of the cache and state directories. docs/operating.md describes what they hold. */
#ifndef ROWFS_LAYOUT_H
#define ROWFS_LAYOUT_H

#define LAYOUT_RESULTS "rowfs-results"       /* in the cache */
#define LAYOUT_JOURNAL "rowfs-views.journal" /* in the state */
#define LAYOUT_JOBS "rowfs-jobs"             /* in both: a directory for each job that wants one */
#endif
