/* What a backend remembers until an invalidation says otherwise. */
#pragma once

#include "wfresume.h"

typedef struct Cache
{
	MemoryContext memory;
	uint64 generation;
	void *content;
} Cache;

extern void *CachedContent(Cache *cache, uint64 generation, void *(*build)(void) );
extern void DiscardCache(Cache *cache);
extern uint64 RelationGeneration(void);
