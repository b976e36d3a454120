/*
 * Finding an item by its id.
 *
 * Where this backend last wrote it is tried before the index. In one transaction the index would
 * lead through every version written since it began: quadratic for a parent of many children.
 */
#include "store/places.h"

#include "access/xact.h"

typedef struct Place
{
	int64 id;
	ItemPointerData tid;
} Place;

/* The part that is not in use takes no memory. */
static Place Places[1 << 17];
static uint64 PlacesInUse = 256;

#define PlaceOf(id) (&Places[(id) & (PlacesInUse - 1)])

/* NULL if there is none. */
WorkItem *
FetchItem(int64 id)
{
	WorkItem *item = palloc(sizeof(WorkItem));
	const Place *place = PlaceOf(id);

	if (place->id == id && FetchRowAt(TABLE_ITEMS, place->tid, item) && item->id == id)
		return item;
	return FirstRow(ScanOfItem(TABLE_ITEMS, PRIMARY_KEY, id), item) ? item : NULL;
}

/* A backend that writes items in large sets gets room for a whole set. */
void
NotePlace(const WorkItem *item)
{
	if (GetCurrentCommandId(false) > PlacesInUse && PlacesInUse < lengthof(Places))
	{
		memcpy(Places + PlacesInUse, Places, PlacesInUse * sizeof(Place));
		PlacesInUse *= 2;
	}
	*PlaceOf(item->id) = (Place){item->id, item->row.tid};
}
