/*
 * Tokens and effect keys, derived from an item's secret so that dead ones can still be recognised.
 *
 * A token is a letter for its kind and then, in hex: bucket (4 digits), item (16), ticket (16) and
 * 128 bits of the SHA-256 of the secret and all that (32). What is hashed has a fixed length, and
 * half of the hash is withheld, so it cannot be extended.
 */
#include "model/token.h"

#include "common/cryptohash.h"
#include "common/hashfn.h"
#include "common/sha2.h"
#include "port/pg_bswap.h"

#define SEAL_BYTES 16

typedef struct pg_attribute_packed() Claims
{
	uint16 bucket;
	uint64 item;
	uint64 ticket;
}
Claims;

#define TOKEN_LENGTH (1 + 2 * (sizeof(Claims) + SEAL_BYTES))

/* Random bytes cost by the call, not by the byte. */
void
NewSecret(pg_uuid_t *secret)
{
	static pg_uuid_t stock[64];
	static int left;

	if (left == 0)
	{
		if (!pg_strong_random(stock, sizeof(stock)))
			elog(ERROR, "could not generate random bytes");
		left = lengthof(stock);
	}
	*secret = stock[--left];
}

/* In SQL: hashtext(split_part(ref, '~>', 1)) & 65535. */
uint16
BucketOf(const char *ref)
{
	const char *marker = strstr(ref, CHILD_MARKER);

	return (uint16) hash_bytes((const unsigned char *) ref,
							   (int) (marker != NULL ? (size_t) (marker - ref) : strlen(ref)));
}

typedef struct pg_attribute_packed() Message
{
	pg_uuid_t secret;
	char kind;
	Claims claims;
}
Message;

static void
Hash(const Message *message, uint8 digest[PG_SHA256_DIGEST_LENGTH])
{
	pg_cryptohash_ctx *hash = pg_cryptohash_create(PG_SHA256);

	if (pg_cryptohash_init(hash) < 0 ||
		pg_cryptohash_update(hash, (const uint8 *) message, sizeof(Message)) < 0 ||
		pg_cryptohash_final(hash, digest, PG_SHA256_DIGEST_LENGTH) < 0)
		elog(ERROR, "could not compute a SHA-256 hash");
	pg_cryptohash_free(hash);
}

typedef struct Memo
{
	Message message;
	uint8 digest[PG_SHA256_DIGEST_LENGTH];
} Memo;

/* Writes 2 * SEAL_BYTES hex digits. What a session was last given is what it asks about next. */
static void
WriteSeal(Memo *last, Message message, char *text)
{
	if (memcmp(&message, &last->message, sizeof(Message)) != 0)
	{
		Memo memo = {message};

		Hash(&message, memo.digest);
		*last = memo;
	}
	hex_encode((const char *) last->digest, SEAL_BYTES, text);
}

char *
WriteToken(const Token *token, const pg_uuid_t *secret)
{
	static Memo last;
	Claims claims = {pg_hton16(token->bucket), pg_hton64(token->item), pg_hton64(token->ticket)};
	char *text = palloc0(TOKEN_LENGTH + 1);

	text[0] = (char) token->kind;
	hex_encode((const char *) &claims, sizeof(claims), text + 1);
	WriteSeal(&last, (Message){*secret, text[0], claims}, text + 1 + 2 * sizeof(claims));
	return text;
}

/* Says only that the text is well formed. */
bool
ReadToken(const char *text, Token *token)
{
	Claims claims;

	if (strlen(text) != TOKEN_LENGTH || strspn(text + 1, "0123456789abcdef") != TOKEN_LENGTH - 1)
		return false;
	hex_decode(text + 1, 2 * sizeof(claims), (char *) &claims);
	*token = (Token){(unsigned char) text[0], pg_ntoh16(claims.bucket),
					 (int64) pg_ntoh64(claims.item), (int64) pg_ntoh64(claims.ticket), text};
	return true;
}

/* Takes the same time wherever the first difference is. */
bool
IsGenuine(const Token *token, const pg_uuid_t *secret)
{
	const char *genuine = WriteToken(token, secret);
	unsigned int difference = 0;

	for (size_t i = 0; i < TOKEN_LENGTH; i++)
		difference |= (unsigned char) (genuine[i] ^ token->text[i]);
	return difference == 0;
}

char *
DeriveEffectKey(int32 number, const pg_uuid_t *secret)
{
	static Memo last;
	char *key = palloc0(2 * SEAL_BYTES + 1);

	WriteSeal(&last, (Message){*secret, 'k', {.ticket = pg_hton64(number)}}, key);
	return key;
}
