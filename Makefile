EXTENSION = wfresume
VERSION = $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(srcdir)/wfresume.control)
srcdir = $(patsubst %/,%,$(dir $(firstword $(MAKEFILE_LIST))))

MODULE_big = wfresume
OBJS = $(patsubst $(srcdir)/%.c,%.o,$(wildcard $(srcdir)/src/*.c $(srcdir)/src/*/*.c))
DATA_built = sql/wfresume--$(VERSION).sql
PG_CPPFLAGS = -I$(srcdir)/src -DWFRESUME_VERSION='"$(VERSION)"'
PG_CFLAGS = -std=gnu11 -Wno-declaration-after-statement

PG_CONFIG ?= pg_config
override with_llvm = no
include $(shell $(PG_CONFIG) --pgxs)

$(OBJS): $(wildcard $(srcdir)/src/*.h $(srcdir)/src/*/*.h)

sql/wfresume--$(VERSION).sql: $(sort $(wildcard $(srcdir)/sql/wfresume/*.sql))
	cat $^ >$@
