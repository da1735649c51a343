rowfs-spec(5)

# NAME

rowfs-spec - the specs that define rowfs views, and the mount configuration

# DESCRIPTION

A spec is a JSON object with a *name* and exactly one kind. Write it to a
mount's *control* file, or give it to *rowfs submit* or *rowfs run*. A spec
with an existing name replaces that view.

```
{"name":"pay", "join":{"from":["employees","salaries"], "on":"emp_no"}}
CREATE VIEW top AS SELECT * FROM pay ORDER BY salary DESC LIMIT 10;
```

An extension in *name* picks the format: *.csv* (the default), *.tsv*, *.jsonl*,
*.json*, *.avro*, *.seq* or *.gensort*. Text may add *.gz* or *.zst*.

# INPUTS AND KEYS

*from* is a dataset or view, or a list of them. An entry may be an object of
*name*, an alias *as*, and dataset options.

A column is a name, _INPUT_._name_, or a position from 1. A key is a column or a
list. A key's column may be an object of *column*, *as* (text, number, date or
natural), *ignore_case*, *trim*, and in a sort *desc* and *nulls* (first or
last).

Numbers compare by value, dates by instant, and the rest by bytes. Null keys are
all different, unless a join, dedup or merge has *empty_keys* set to match.

# KINDS

*join*
	*from* (two or more), *on* (a key, or an object with one for each input) and
	*how*: inner, left, right, full, semi, anti or override. Rows follow the
	first input.

*sort*
	*from*, *by* (all columns by default) and *unique*. It is stable.

*dedup*
	*from*, *key* (the whole row by default) and *keep*: first, last, none or
	duplicates.

*merge*
	*from* (oldest first), *key*, and *deleted*, a column that marks a row as
	removed. Each key gives its last row.

*sql*
	A query in SQLite's dialect, or an object of *query*, *params* and
	*bare_strings*.

*map*
	Over a key/value table: *from*, and an *act* (with *field*), or the SQL
	expressions *key*, *value*, *where* and *each*. A list of maps fills one
	table. *prefix* beside it declares subtables, which *toprefix* fills and
	*act2* with *fromprefix* reads. *dedup* is accepted and changes nothing. An
	entry of *from* with a *key* makes any input a key/value table.

*reduce*
	*from*, *size*, and an *act*, or the expressions *zero*, *item*, *add*,
	*subtract* and *out*.

*import*
	*from* (a connection), and *table* or *query* with *params*. *columns* picks
	columns. *split_by*, *parallel* and *bounds* divide the fetch. With *append*,
	a refresh adds the rows beyond that column's last value.

*export*
	*from*, *to* (a connection), *table* or *path*, *columns*, and *mode*:
	create, append, replace, or upsert with *key*. It runs once, when submitted.
	Hive takes *partition_by*, *clustered_by*, *sorted_by*, *buckets* and
	*bucketing_version*; Oracle *via*, *directory* and *ddl*; Salesforce the
	modes update and delete.

# KEYS BESIDE THE KIND

*select*, *limit*
	The columns to keep, and the most rows.

*on_error*
	fail, or skip to set bad rows aside in _jobs/NAME/rejects_.

*engine*
	local or spark.

*output*
	*header* (true, false or each), *delimiter*, *crlf*, *encoding*, *excel*,
	*codec* and *parts*.

*expect*
	What must hold, or the view fails: *unique* (a key), *not_null* (columns),
	*min_rows*, *max_rows*, *max_unmatched* (of a join's first input) and *check*
	(a SQL condition).

# COMMANDS

{"*drop*":_NAME_}, DROP VIEW _NAME_;
	Removes a view that no other is built on. An import that holds appended rows
	needs *discard* set to true.

{"*cancel*":_NAME_}
	Stops a computation.

{"*refresh*":_NAME_}
	Fetches an import again. Any other view forgets its result.

# DATASET OPTIONS

These override what is worked out from the files: *format*, *delimiter*, *skip*,
*header*, *columns*, *types*, *null*, *decimal* and *date_format*.

These are never guessed: *quote*, *escape*, *comment*, *footer*, *encoding*,
*file_column*, *widths* and *table*.

# THE CONFIGURATION

A JSON file, given as _SOURCE_. Paths are relative to it. Only it can name
paths, hosts and secrets.

```
{"source": "data",
 "datasets": {"clicks": {"path": "logs/*.csv.gz", "header": false}},
 "connections": {"shop": {"url": "postgresql://app@db.example/shop",
                          "password_env": "SHOP_PASSWORD"}},
 "views": [{"name": "staff", "sort": {"from": "employees"}}],
 "memory": "4G"}
```

*source*
	A directory whose entries are datasets.

*datasets*
	By name: a *path*, which may be a glob, and dataset options.

*connections*
	By name: a *url* (postgresql, mysql, sqlite, odbc, ftp, ftps, sftp, file or
	https), a *type* (oracle, hive or salesforce), *user*, and *password_env* or
	*password_file*. Where they apply: *connect_timeout*, *timeout*, *retries*,
	*tls*, *ca_file*, *socket*, *known_hosts*, *key_file*, *run*, *client_id*,
	*api_version* and *job_bytes*.

*views*
	Specs, and SQL statements in strings, in any order.

*spark*
	*home*, *master*, *staging* (a directory that every worker shares) and
	*conf*. With *copy_inputs*, every input is staged.

*threads*, *memory*, *cache_dir*, *cache_size*, *state_dir*
	The settings of *rowfs*(1), whose flags override them.

# FILES

Under the installation's prefix, _share/doc/rowfs_ has the whole manual, and
JSON Schemas for specs and the configuration in _docs/schema_.

# SEE ALSO

*rowfs*(1)
