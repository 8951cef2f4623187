// A window, with the mouse and keys that steer a viewer.
#ifndef RENDER_WINDOW_H
#define RENDER_WINDOW_H

#include "render/viewer.h"

typedef struct ViewWindow ViewWindow;

// Makes its OpenGL 3.3 core context current. It lasts as long as the arena.
ViewWindow *window_open(Arena *arena, int width, int height, Error *error);

typedef struct {
    bool close, save;
} WindowRequests;

// Takes the user's input, and shows the frame for this moment.
bool window_show_frame(ViewWindow *window, Viewer *viewer, WindowRequests *requests, Error *error);

#endif
