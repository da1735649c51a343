ROWFS ?= rowfs
MNT ?= mnt
# Listed before anything runs, so that a delivery which arrives during a fold is not deleted with the others.
DELIVERED := $(wildcard data/deltas/*.csv.gz)

.PHONY: report check fold
.DELETE_ON_ERROR:

# A view that fails is only an I/O error to make, so it is computed first by a command that can say why.
report: check
	@$(MAKE) --no-print-directory report.csv

check:
	@$(ROWFS) submit $(MNT) @$(MNT)/jobs/totals/spec.json --wait >/dev/null

report.csv: $(MNT)/views/totals.csv
	cp $< $@.tmp && chmod u+w $@.tmp && mv $@.tmp $@

# If this is interrupted, the deltas that remain are merged again, which changes nothing.
fold: check
	$(ROWFS) submit $(MNT) --wait '{"name":"fold","export":{"from":"accounts","to":"archive","path":"base.csv","mode":"replace"}}'
	rm -f $(DELIVERED)
