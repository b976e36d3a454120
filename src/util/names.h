/* Names as people type them, and lists of names. */
#pragma once

#include "wfresume.h"

#define GROUP_PREFIX "group:"

extern char *Trim(const char *text);
extern char *Fold(const char *name);
extern bool SameName(const char *a, const char *b);
extern bool SameText(const char *a, const char *b);
extern bool HasName(const List *names, const char *name);
extern bool HasText(const List *texts, const char *text);
extern List *FoldAll(const List *names);
extern List *DistinctNames(const List *names);
extern const char *NearestName(const List *names, const char *typed);
extern char *JoinNames(const List *names);
extern char *Clip(const char *text, int bytes);
extern bool IsGroup(const char *approver);
extern char *NormalApprover(const char *typed);
extern Datum NamesToArray(const List *names);
extern List *ArrayToNames(Datum array);
