/* Saying why a genuine token no longer works. */
#pragma once

#include "engine/item.h"

extern List *EntriesFromIssue(const WorkItem *item, const Token *token);
extern void RequireOpenGate(const WorkItem *item, const Token *token);
extern void RequireLease(const WorkItem *item, const Token *token, Cause cause);
extern void RefuseRepeat(const Entry *entry) __attribute__((noreturn));
extern void RefuseLate(const WorkItem *item, TimestampTz deadline) __attribute__((noreturn));
