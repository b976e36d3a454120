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

/*
 * A ticket names the event that opened a gate or gave a lease: its seq, and the low bits of its
 * time, since the seq of an event that is rolled back is used again.
 */
#define TicketOf(seq, at) ((int64) ((uint64) (uint32) (at) << 32 | (uint32) (seq)))
#define SeqOfTicket(ticket) ((int32) (uint32) (ticket))

typedef struct Token
{
	TokenKind kind;
	uint16 bucket; /* a hash of the root item's ref, for routing to a shard */
	int64 item;
	int64 ticket;
	const char *text;
} Token;

extern void NewSecret(pg_uuid_t *secret);
extern uint16 BucketOf(const char *ref);
extern char *WriteToken(const Token *token, const pg_uuid_t *secret);
extern bool ReadToken(const char *text, Token *token);
extern bool IsGenuine(const Token *token, const pg_uuid_t *secret);
extern char *DeriveEffectKey(int32 number, const pg_uuid_t *secret);
