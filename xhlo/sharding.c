/* How values and collectives are spread over devices. */
#include "xhlo/notation.h"

enum { SHARDING_MAXIMAL = 1, SHARDING_TUPLE = 2, SHARDING_TILED = 3 };
static const char sharding_types[] = "replicated maximal tuple other manual unknown unreduced";

static void print_iota(struct buffer *out, const char *opening, const int64_t *reshape, size_t rank,
                       const int64_t *transpose, size_t transposed)
{
    print_numbers(out, opening, reshape, rank, "]");
    if (rank > 1)
        print_numbers(out, "T(", transpose, transposed, ")");
}

static void print_mesh(struct buffer *out, const Hlo__Mesh *mesh)
{
    if (!mesh->n_axes && mesh->n_devices == 1) {
        print_numbers(out, "maximal_mesh[device_id=", NUMBERS(mesh, devices), "]");
        return;
    }
    buffer_text(out, "mesh[");
    for (size_t i = 0; i < mesh->n_axes; i++) {
        print_name(out, i ? ",'" : "'", str_of_bytes(mesh->axes[i]->name));
        print_number(out, "'=", mesh->axes[i]->size);
    }
    buffer_char(out, ']');
    if (mesh->n_devices) {
        print_numbers(out, ", device_ids=(", NUMBERS(mesh, devices), ")");
    } else if (mesh->iota && mesh->iota->n_reshape > 1) {
        print_iota(out, ", device_ids=([", NUMBERS(mesh->iota, reshape),
                   NUMBERS(mesh->iota, transpose));
        buffer_char(out, ')');
    }
}

/* Leaves the braces open. */
static void print_mesh_axes(struct buffer *out, const char *opening, const char *separator,
                            const Hlo__Mesh *mesh, Hlo__MeshAxisPart **parts, size_t count)
{
    buffer_text(out, opening);
    for (size_t i = 0; i < count; i++) {
        buffer_text(out, i ? separator : "");
        size_t axis = (size_t)parts[i]->axis;
        print_name(out, "'", axis < mesh->n_axes ? str_of_bytes(mesh->axes[axis]->name) : STR("?"));
        buffer_char(out, '\'');
        if (parts[i]->part) {
            print_number(out, ":(", parts[i]->part->first);
            print_number(out, ")", parts[i]->part->second);
        }
    }
}

static void print_axis_set(struct buffer *out, const char *opening, const Hlo__Mesh *mesh,
                           Hlo__MeshAxisPart **parts, size_t count)
{
    if (count) {
        print_mesh_axes(out, opening, ", ", mesh, parts, count);
        buffer_char(out, '}');
    }
}

static void print_named(struct buffer *out, const Hlo__NamedSharding *named)
{
    const Hlo__Mesh *mesh = named->mesh;
    print_mesh(out, mesh);
    if (!mesh->n_axes && mesh->n_devices == 1)
        return;
    if (!named->n_dimensions && !named->n_replicated) {
        const char *whole = !named->n_unreduced && !named->n_manual ? ", replicated"
                            : named->n_unreduced == mesh->n_axes    ? ", unreduced"
                            : named->n_manual == mesh->n_axes       ? ", manual"
                                                                    : NULL;
        if (whole) {
            buffer_text(out, whole);
            return;
        }
    }
    buffer_text(out, ", [");
    for (size_t i = 0; i < named->n_dimensions; i++) {
        const Hlo__NamedSharding__Dimension *dimension = named->dimensions[i];
        print_mesh_axes(out, i ? ", {" : "{", ", ", mesh, NUMBERS(dimension, axes));
        buffer_text(out, dimension->is_closed ? "}" : dimension->n_axes ? ", ?}" : "?}");
    }
    buffer_char(out, ']');
    print_axis_set(out, ", replicated={", mesh, NUMBERS(named, replicated));
    print_axis_set(out, ", unreduced={", mesh, NUMBERS(named, unreduced));
    print_axis_set(out, ", manual={", mesh, NUMBERS(named, manual));
}

static void print_tiled(struct buffer *out, const Hlo__Sharding *sharding)
{
    print_numbers(out, "devices=[", NUMBERS(sharding, tiles), "]");
    if (sharding->n_iota_reshape)
        print_iota(out, "<=[", NUMBERS(sharding, iota_reshape), NUMBERS(sharding, iota_transpose));
    else
        print_numbers(out, "", NUMBERS(sharding, devices), "");
    if (sharding->replicates_last_tile)
        buffer_text(out, " last_tile_dim_replicate");
    for (size_t i = 0; i < sharding->n_last_tile_types; i++)
        print_choice(out, i ? ", " : " last_tile_dims={", sharding_types,
                     sharding->last_tile_types[i]);
    buffer_text(out, sharding->n_last_tile_types ? "}" : "");
}

static void print_leaf(struct buffer *out, const Hlo__Sharding *sharding)
{
    if (sharding->named && sharding->named->mesh)
        print_named(out, sharding->named);
    else if (sharding->type == SHARDING_TILED)
        print_tiled(out, sharding);
    else if (sharding->type == SHARDING_MAXIMAL)
        print_numbers(out, "maximal device=", NUMBERS(sharding, devices), "");
    else
        print_choice(out, "", sharding_types, sharding->type);
    if (sharding->is_in_group)
        print_number(out, sharding->is_group_alike ? " shard_like " : " shard_as ",
                     sharding->group_id);
    for (size_t i = 0; i < sharding->n_metadata; i++) {
        buffer_text(out, i ? ", " : sharding->n_metadata > 1 ? " metadata={" : " metadata=");
        print_metadata(out, sharding->metadata[i]);
    }
    buffer_text(out, sharding->n_metadata > 1 ? "}" : "");
}

/* A tuple's sharding is a flat list of its leaves, so it never holds another tuple. */
int print_sharding(struct buffer *out, struct str bytes, struct arena *scratch)
{
    const Hlo__Sharding *sharding = message_unpack(&hlo__sharding__descriptor, bytes, scratch);
    if (!sharding)
        return fail("its sharding is malformed");
    buffer_char(out, '{');
    if (sharding->type != SHARDING_TUPLE)
        print_leaf(out, sharding);
    for (size_t i = 0; i < sharding->n_members; i++) {
        const Hlo__Sharding *member =
            message_unpack(&hlo__sharding__descriptor, str_of_bytes(sharding->members[i]), scratch);
        if (!member || member->n_members)
            return fail("its sharding is malformed");
        print_separator(out, i);
        buffer_char(out, '{');
        print_leaf(out, member);
        buffer_char(out, '}');
    }
    buffer_char(out, '}');
    return 0;
}

void print_replica_groups(struct buffer *out, const Hlo__Instruction *proto)
{
    const Hlo__ListedGroups *listed = proto->listed_groups;
    const Hlo__IotaGroups *iota = listed && listed->iota ? listed->iota : proto->iota_groups;
    const Hlo__MeshGroups *meshed = proto->mesh_groups;
    buffer_text(out, ", replica_groups=");
    if (iota) {
        print_numbers(out, "[", (int64_t[]){iota->group_count, iota->group_size}, 2, "]");
        print_iota(out, "<=[", NUMBERS(iota, reshape), NUMBERS(iota, transpose));
        return;
    }
    if (meshed && meshed->mesh) {
        print_mesh(out, meshed->mesh);
        print_mesh_axes(out, " {", ",", meshed->mesh, NUMBERS(meshed, axes));
    } else {
        Hlo__Numbers **groups = listed ? listed->groups : proto->replica_groups;
        buffer_char(out, '{');
        for (size_t i = 0; i < (listed ? listed->n_groups : proto->n_replica_groups); i++)
            print_numbers(out, i ? ",{" : "{", NUMBERS(groups[i], values), "}");
    }
    buffer_char(out, '}');
}
