# The router's script creates the engine's own objects, and a table of the flags in duties.c, as a
# mould: 90_generate.sql reads their signatures from the catalog and then drops them.
router_mould = sql/wfresume_router/10_engine.sql
wfresume_router_PARTS += $(router_mould)
EXTRA_CLEAN += $(router_mould)

$(router_mould): sql/wfresume--$(EXTVERSION).sql src/api/duties.c sql/wfresume_router/build.mk
	@mkdir -p $(@D)
	{ cat $< && echo 'CREATE TABLE wfresume.rules (object text PRIMARY KEY, flags text);' && \
	sed -n 's/^[[:space:]]*{"\(wf_[a-z_]*\)",.*, *\([^,]*\)},$$/INSERT INTO wfresume.rules VALUES ($$$$\1$$$$, $$$$\2$$$$);/p' \
		$(word 2,$^); } >$@
