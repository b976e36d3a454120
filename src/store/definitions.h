/* Stored definitions, and each backend's parsed copies of them. */
#pragma once

#include "model/definition.h"

#define LATEST_VERSION 0

extern const Definition *FindDefinition(const char *workflow, int version);
extern const Definition *RequireDefinition(const char *workflow, int version);
extern void LockDefinitions(void);
extern void StoreDefinition(const Definition *definition);
