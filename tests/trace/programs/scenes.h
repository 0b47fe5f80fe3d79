/* A program is a set of scenes, of which its first argument picks one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) ((condition) ? (void)0 : (puts("failed: " #condition), exit(1)))

static const char *scene_argument;
static char **scene_command;

#define SCENE(name)                                                  \
  static void scene_##name(void);                                    \
  __attribute__((constructor)) static void offer_##name(int count, char **words) { \
    if (count > 1 && !strcmp(words[1], #name)) chosen_scene = scene_##name;        \
  }                                                                  \
  static void scene_##name(void)

static void (*chosen_scene)(void);

int main(int count, char **words) {
  CHECK(chosen_scene);
  scene_command = words;
  scene_argument = count > 2 ? words[2] : "";
  chosen_scene();
  return 0;
}
