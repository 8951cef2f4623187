#include "render/leaves/leaf_patterns.h"

#include "base/random.h"

#include <cairo.h>

enum { SIDE = 256, SPRAY_LEAVES = 30 };

// A pointed blade with a stalk and veins, along y from -1 to 1.
static void draw_leaf(cairo_t *pen, double shade, double hue) {
    for (int side = -1; side <= 1; side += 2) {
        cairo_set_source_rgb(pen, shade + 0.06 * side, hue, 0);
        cairo_move_to(pen, -0.02 * side, -0.7);
        cairo_curve_to(pen, 0.85 * side, -0.8, 0.8 * side, 0.3, -0.02 * side, 0.98);
        cairo_fill(pen);
    }
    cairo_set_source_rgb(pen, shade - 0.3, hue - 0.2, 0);
    cairo_set_line_width(pen, 0.035);
    cairo_move_to(pen, 0, -0.98);
    cairo_line_to(pen, 0, 0.8);
    for (int vein = 0; vein < 4; vein++) {
        const double root = 0.3 * vein - 0.55, reach = 0.48 - 0.09 * vein;
        cairo_move_to(pen, -reach, root + 0.3);
        cairo_line_to(pen, 0, root);
        cairo_line_to(pen, reach, root + 0.3);
    }
    cairo_stroke(pen);
}

static void draw_one_leaf(cairo_t *pen) {
    draw_leaf(pen, 0.65, 0.5);
}

// Like a sunflower's seeds, so that they fill a disc evenly.
static void draw_spray(cairo_t *pen) {
    const RandomKey key = random_key(0, RANDOM_LEAVES, 0, 0);
    for (size_t i = 0; i < SPRAY_LEAVES; i++) {
        cairo_save(pen);
        cairo_rotate(pen, 2.39996 * (double)i + 0.4 * random_uniform(key, 4 * i));
        cairo_translate(pen, 0, 0.8 * sqrt(((double)i + 0.5) / SPRAY_LEAVES));
        cairo_rotate(pen, 2.4 * random_uniform(key, 4 * i + 1) - 1.2);
        cairo_scale(pen, 0.17, 0.19);
        draw_leaf(pen, 0.3 + 0.6 * random_uniform(key, 4 * i + 2),
                  0.2 + 0.7 * random_uniform(key, 4 * i + 3));
        cairo_restore(pen);
    }
}

static GLuint texture_of(void (*draw)(cairo_t *pen)) {
    cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_ARGB32, SIDE, SIDE);
    cairo_t *pen = cairo_create(surface);
    cairo_scale(pen, SIDE / 2.0, SIDE / 2.0);
    cairo_translate(pen, 1, 1);
    draw(pen);
    cairo_destroy(pen);
    cairo_surface_flush(surface);
    const GLuint texture = gl_texture(GL_TEXTURE_2D, GL_REPEAT);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, 0, GL_BGRA, GL_UNSIGNED_INT_8_8_8_8_REV,
                 cairo_image_surface_get_data(surface));
    cairo_surface_destroy(surface);
    glGenerateMipmap(GL_TEXTURE_2D);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR_MIPMAP_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAX_LEVEL, 4); // beyond it, leaves thin to nothing
    return texture;
}

GLuint pattern_of_one_leaf(void) {
    return texture_of(draw_one_leaf);
}

GLuint pattern_of_a_spray(void) {
    return texture_of(draw_spray);
}
