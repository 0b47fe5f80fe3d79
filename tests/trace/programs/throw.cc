#include <pthread.h>

#include "lab.h"
#include "scenes.h"

static int unwound;
struct Guard {
  ~Guard() { unwound++; }
};

SCENE(exceptions) {
  volatile int rounds = 100;
  for (int round = 0, caught = 0; round < rounds; round++) {
    try {
      Guard guard;
      (round % 2 ? lab_call : lab_tail_call)([](int value) -> int { throw value; }, round);
    } catch (int value) {
      CHECK(value == round && ++caught == unwound);
    }
  }
  lab_add(unwound, 0);
}

static void *leave_inside_a_call(void *) {
  Guard guard;
  lab_tail_call([](int) -> int { pthread_exit(&unwound); }, 0);
  return nullptr;
}

SCENE(thread_exit) {
  pthread_t thread;
  void *result;
  CHECK(!pthread_create(&thread, nullptr, leave_inside_a_call, nullptr) && !pthread_join(thread, &result));
  CHECK(result == &unwound && unwound == 1);
}
