#include "render/leaves/terrain_map.h"

enum { SIDE = 256 };

typedef struct {
    float height, normal_x, normal_z, sheltered;
} Texel;

static float place_of(int texel) {
    return ((float)texel + 0.5F) * (WOODLAND_TILE / SIDE);
}

static void shelter(Texel *map, const Plant *plant) {
    const float reach = 1.8F * plant->radius, per_metre = SIDE / WOODLAND_TILE;
    const Vector centre = plant->crown;
    for (int z = (int)floorf((centre.z - reach) * per_metre); place_of(z) < centre.z + reach; z++)
        for (int x = (int)floorf((centre.x - reach) * per_metre); place_of(x) < centre.x + reach;
             x++) {
            const float out = hypotf(place_of(x) - centre.x, place_of(z) - centre.z) / reach;
            Texel *texel = &map[(z & (SIDE - 1)) * SIDE + (x & (SIDE - 1))];
            if (out < 1)
                texel->sheltered += (1 - texel->sheltered) * (1 - out * out) * (1 - out * out);
        }
}

GLuint terrain_map_create(const Woodland *woodland, Error *error) {
    Arena scratch = {0};
    Texel *map = ARENA_ARRAY(&scratch, (size_t)SIDE * SIDE, Texel);
    if (!arena_check(&scratch, error)) return 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        const Ground ground = woodland_ground(woodland, place_of(i % SIDE), place_of(i / SIDE));
        map[i] = (Texel){ground.height, ground.normal.x, ground.normal.z};
    }
    for (size_t i = 0; i < woodland->plant_count; i++)
        shelter(map, &woodland->plants[i]);
    const GLuint texture = gl_texture(GL_TEXTURE_2D, GL_REPEAT);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA32F, SIDE, SIDE, 0, GL_RGBA, GL_FLOAT, map);
    arena_free(&scratch);
    return texture;
}
