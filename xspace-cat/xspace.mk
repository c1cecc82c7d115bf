# Per-host and merged reports of the latest run in a log directory; see xspace-tools(7).
#
#     make -j -f xspace.mk XSPACE_LOGDIR=logs
#
# It can be included in another Makefile, where its target is `xspace-reports`. Needs GNU make 4.

XSPACE_LOGDIR ?= logs
XSPACE_OUTDIR ?= reports
XSPACE_REPORTS ?= kernels ops steps
XSPACE_FORMAT ?= tsv

xspace_program_kernels := xkernels
xspace_program_ops := xopprof
xspace_program_steps := xstep

ifneq ($(words $(XSPACE_LOGDIR) $(XSPACE_OUTDIR)),2)
$(error XSPACE_LOGDIR and XSPACE_OUTDIR must each be one path without spaces)
endif

ifeq ($(filter tsv csv jsonl pb,$(XSPACE_FORMAT)),)
$(error XSPACE_FORMAT must be tsv, csv, jsonl or pb)
endif

# Paths become parts of rules and commands, so a path with a special character is refused.
xspace_captures := $(shell xspace-cat --files -- '$(XSPACE_LOGDIR)' | \
	LC_ALL=C sed 's|.*[^-+@,_./[:alnum:]].*|:|')
ifeq ($(xspace_captures),)
$(error there are no captures in $(XSPACE_LOGDIR))
endif
ifneq ($(filter :,$(xspace_captures)),)
$(error a capture's path in $(XSPACE_LOGDIR) has characters that make cannot take; rename it)
endif

# The path of a host's reports, without their endings: OUTDIR/hosts/RUN/HOST.
xspace_host = $(patsubst %.xplane,%,$(patsubst %.riegeli,%,$(patsubst %.pb,%,$(patsubst \
	%.gz,%,$(patsubst %.zst,%,$(notdir $1))))))
xspace_run = $(notdir $(patsubst %/,%,$(dir $1)))
xspace_stem = $(XSPACE_OUTDIR)/hosts/$(call xspace_run,$1)/$(call xspace_host,$1)
xspace_stems := $(foreach capture,$(xspace_captures),$(call xspace_stem,$(capture)))
xspace_modules := $(XSPACE_OUTDIR)/hosts/.modules
xspace_list := $(XSPACE_OUTDIR)/hosts/.list
xspace_targets := $(foreach report,$(XSPACE_REPORTS), \
	$(addsuffix $(report).$(XSPACE_FORMAT),$(XSPACE_OUTDIR)/ $(addsuffix .,$(xspace_stems))))

# A host without steps or kernels, which is status 4, must not stop the others.
xspace_or_empty = || [ $$? -eq 4 ]

.PHONY: xspace-reports xspace-changed
.DELETE_ON_ERROR:
xspace-reports: $(xspace_targets)

# Keeps the text of variable $2 in file $1. What depends on the file is redone when the text changes.
define xspace_record_rules
ifneq ($$(strip $$(file <$1)),$$(strip $$($2)))
$1: xspace-changed
endif
$1:
	$$(shell mkdir -p $$(@D))$$(file >$$@,$$($2))
endef

# The merged reports are redone when a host comes or goes.
$(eval $(call xspace_record_rules,$(xspace_list),xspace_stems))

# All reports are redone when a loose module comes, goes or changes. A module's name may have any
# characters, so it cannot be a prerequisite itself.
xspace_modules_sum := $(shell find -L $(sort $(dir $(xspace_captures))) -maxdepth 1 -type f \
	-name '*.hlo_proto.pb*' -size +0 -printf '%p %s %T@\n' | LC_ALL=C sort | cksum)
$(eval $(call xspace_record_rules,$(xspace_modules),xspace_modules_sum))

# A host's reports are redone when its capture is another file, even an older one with the same name
# in another log directory. Each word here is PATH:SIZE:TIME.
xspace_versions := $(shell xspace-cat -q --files -- '$(XSPACE_LOGDIR)' | xargs stat -L -c %n:%s:%.9Y --)

# $1 is the capture and $2 its stem.
define xspace_source_rules
xspace_source_$2 := $$(realpath $1) $(patsubst $1:%,%,$(filter $1:%,$(xspace_versions)))
$(call xspace_record_rules,$2.source,xspace_source_$2)
endef

$(foreach capture,$(xspace_captures), \
	$(eval $(call xspace_source_rules,$(capture),$(call xspace_stem,$(capture)))))

# $1 is the report, $2 the capture and $3 its stem.
define xspace_host_rules
$3.$1.pb: private SHELL := bash
$3.$1.pb: $2 $3.source $(xspace_modules)
	files=($$<); for file in $$(<D)/*.hlo_proto.pb{,.zst,.gz}; do [ ! -f "$$$$file" ] || files+=("$$$$file"); done; \
		$(xspace_program_$1) -j1 -o $$@ -- "$$$${files[@]}" $$(xspace_or_empty)
ifneq ($(XSPACE_FORMAT),pb)
$3.$1.$(XSPACE_FORMAT): $3.$1.pb
	$(xspace_program_$1) -q -o $$@ $$< $$(xspace_or_empty)
endif
endef

define xspace_merge_rules
$(XSPACE_OUTDIR)/$1.$(XSPACE_FORMAT): private SHELL := bash
$(XSPACE_OUTDIR)/$1.$(XSPACE_FORMAT): $(addsuffix .$1.pb,$(xspace_stems)) $(xspace_list)
	set -o pipefail; tr ' ' '\n' <$(xspace_list) | sed 's/$$$$/.$1.pb/' | xargs cat | \
		{ $(xspace_program_$1) -q -o $$@ $$(xspace_or_empty); }
endef

$(foreach report,$(XSPACE_REPORTS), \
	$(if $(xspace_program_$(report)),,$(error $(report) is none of kernels, ops and steps)) \
	$(eval $(call xspace_merge_rules,$(report))) \
	$(foreach capture,$(xspace_captures), \
		$(eval $(call xspace_host_rules,$(report),$(capture),$(call xspace_stem,$(capture))))))
