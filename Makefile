PG_CONFIG ?= pg_config
export PG_CONFIG
top := $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))
VPATH = $(top)
files = $(sort $(patsubst $(top)/%,%,$(wildcard $(addprefix $(top)/,$(1)))))
.DEFAULT_GOAL = all
.DELETE_ON_ERROR:

EXTENSION = wfresume
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(top)/wfresume.control)
MODULE_big = wfresume
OBJS = $(patsubst %.c,%.o,$(call files,src/*.c src/*/*.c))
PG_CPPFLAGS = -I$(top)/src -DWFRESUME_VERSION='"$(EXTVERSION)"'

# Each sql/NAME/NAME.control is a companion extension. Its build.mk may add to NAME_PARTS.
DATA = $(call files,sql/*/*.control)
EXTENSIONS = wfresume $(basename $(notdir $(DATA)))
DATA_built = $(EXTENSIONS:%=sql/%--$(EXTVERSION).sql)
include $(wildcard $(top)/sql/*/build.mk)

REGRESS = $(basename $(notdir $(call files,test/sql/*.sql)))
REGRESS_OPTS = --inputdir=$(top)/test --encoding=UTF8 --no-locale
ISOLATION = $(basename $(notdir $(call files,test/specs/*.spec)))
ISOLATION_OPTS = $(REGRESS_OPTS) --outputdir=.
EXTRA_CLEAN += .build

PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifeq ($(PGXS),)
all install installcheck:
	$(error no PostgreSQL server headers: install postgresql-server-dev-NN, or set PG_CONFIG)
else
override with_llvm = no
include $(PGXS)
include $(top)/.packaging/compiler.mk
endif

$(OBJS): %.o: %.c $(call files,.packaging/compiler.mk wfresume.control src/*.h src/*/*.h)
	@mkdir -p $(@D)
	$(COMPILE.c) -o $@ $<

.SECONDEXPANSION:
$(DATA_built): sql/%--$(EXTVERSION).sql: $$(sort $$(call files,sql/$$*/[0-9][0-9]_*.sql) $$($$*_PARTS))
	@mkdir -p $(@D)
	cat $^ >$@

# These build a private copy and start their own servers: see docs/testing.md.
.PHONY: test demo bench soak coverage sanitize cassert discard-caches dist deb
test:
	@test/support/run $(TESTS)
demo:
	@test/demo
bench:
	@test/bench/run $(BENCH)
soak:
	@WFRESUME_SOAK=1 test/support/run $(or $(TESTS),test/cluster)
coverage sanitize:
	@test/support/$@ $(TESTS)
cassert:
	@test/support/with-assertions test/support/run $(TESTS)
discard-caches:
	@test/support/with-assertions -c debug_discard_caches=1 test/support/run $(or $(TESTS),test/sql)
dist deb:
	@.packaging/$@ $(EXTVERSION)
