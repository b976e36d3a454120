/* Tokens and effect keys, derived from an item's secret so that dead ones can still be recognised.
 */
#pragma once

#include "wfresume.h"

#include "utils/uuid.h"

/* A child's ref is its parent's, this marker, and more. */
#define CHILD_MARKER "~>"

typedef enum TokenKind
{
	TOKEN_GATE = 'g',
	TOKEN_TASK = 't',
	TOKEN_EFFECT = 'e',
} TokenKind;

typedef struct Token
{
	TokenKind kind;
	uint16 bucket; /* a hash of the root item's ref, for routing to a shard */
	int64 item;
	int32 ticket; /* the seq of the event that opened the gate or gave the lease */
	const char *text;
} Token;

extern void NewSecret(pg_uuid_t *secret);
extern uint16 BucketOf(const char *ref);
extern char *WriteToken(const Token *token, const pg_uuid_t *secret);
extern bool ReadToken(const char *text, Token *token);
extern bool IsGenuine(const Token *token, const pg_uuid_t *secret);
extern char *DeriveEffectKey(int32 number, const pg_uuid_t *secret);
