# Compiler settings, included after those of PGXS.

# The flags in $(1), if the compiler can link a library with them.
if_supported = $(shell \
	$(CC) -Wall -Werror -shared -fPIC $(1) -x c /dev/null -o /dev/null 2>/dev/null && echo $(1))

# PGXS names the compiler that built the server, which may not be installed here.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
override CPPFLAGS += -idirafter $(top)/.packaging/include
endif

# Another compiler may not know all of that one's warnings.
ifeq ($(call if_supported,$(filter -W%,$(CFLAGS))),)
override CFLAGS := $(filter-out -W%,$(CFLAGS)) \
	$(foreach flag,$(filter -W%,$(CFLAGS)),$(call if_supported,$(flag)))
endif

# Link-time optimisation inlines the store and the transition tables into each entry point.
ifeq ($(origin OPTIMIZE),undefined)
OPTIMIZE := -O2 $(or $(call if_supported,-flto=auto),$(call if_supported,-flto))
endif
override CFLAGS += -std=gnu11 -fvisibility=hidden -Wno-declaration-after-statement $(OPTIMIZE)
