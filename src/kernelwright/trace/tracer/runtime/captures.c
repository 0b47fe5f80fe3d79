/* Copies of what pointers lead to. A program may pass a bad pointer that the library refuses
 * or ignores, so a page is read only if it is known to be there, or the kernel says so. */
#include "runtime.h"

static bool is_page_readable(uintptr_t address, uintptr_t stack) {
  /* Most outputs go to the caller's own page of the stack. */
  return address / KW_SMALLEST_PAGE == stack / KW_SMALLEST_PAGE || kw_is_constant(address) ||
         kw_is_readable(address);
}

/* How much can be read at `address`: up to `limit` bytes, and for a string up to its end.
 * KW_SLOT_UNREAD if that runs into a page that cannot be read. */
static uint32_t readable_length(uintptr_t address, uint32_t limit, bool is_string, uintptr_t stack) {
  if (!address) return KW_SLOT_UNREAD;
  for (uint32_t length = 0; length < limit;) {
    uintptr_t here = address + length;
    if (!is_page_readable(here, stack)) return KW_SLOT_UNREAD;
    uint32_t end = length + KW_SMALLEST_PAGE - here % KW_SMALLEST_PAGE;
    if (end > limit) end = limit;
    for (; is_string && length < end; length++)
      if (!((const char *)address)[length]) return length;
    length = end;
  }
  return limit;
}

static uint64_t wanted_size(const struct kw_capture *capture, const struct kw_registers *registers) {
  if (!capture->count_size) return capture->size;
  uint64_t count = kw_word_at(registers, capture->count) & UINT64_MAX >> (64 - 8 * capture->count_size);
  return (count > UINT32_MAX ? UINT32_MAX : count) * capture->size;
}

static bool has_negative_count(const struct kw_capture *capture, const struct kw_registers *registers) {
  return capture->flags & KW_CAPTURE_SIGNED &&
         kw_word_at(registers, capture->count) >> (8 * capture->count_size - 1) & 1;
}

/* An output's slot is planned with the length that it is to have; the call's own slot says
 * KW_SLOT_UNREAD until then, and keeps that length in its first bytes. */
static struct kw_slot measure(const struct kw_capture *capture, const struct kw_registers *registers) {
  bool is_string = capture->flags & KW_CAPTURE_STRING, is_output = capture->flags & KW_CAPTURE_AFTER;
  if (has_negative_count(capture, registers)) return (struct kw_slot){0, KW_SLOT_UNREAD};
  uint64_t wanted = wanted_size(capture, registers);
  uint32_t most = is_string && is_output ? KW_MAX_RESULT_STRING : KW_MAX_CAPTURE;
  uint32_t limit = wanted < most ? (uint32_t)wanted : most, length = limit;
  if (!is_output)
    length = readable_length(kw_word_at(registers, capture->pointer.from), limit, is_string,
                             (uintptr_t)(registers + 1));
  if (length == KW_SLOT_UNREAD) return (struct kw_slot){0, KW_SLOT_UNREAD};
  bool is_cut = length == limit && (wanted > limit || capture->flags & KW_CAPTURE_DOUBTFUL);
  return (struct kw_slot){(uint16_t)kw_round_up(length, 4), (uint16_t)(length | (is_cut ? KW_SLOT_CUT : 0))};
}

uint32_t kw_measure_slots(const struct kw_binding *binding, const struct kw_registers *registers,
                          struct kw_slot *slots) {
  const struct kw_capture *captures = kw_in_plan(binding->function->captures);
  uint32_t size = 0;
  for (int index = 0; index < binding->function->capture_count; index++) {
    slots[index] = binding->flags & KW_BINDING_OLD_VERSION ? (struct kw_slot){0, KW_SLOT_UNREAD}
                                                           : measure(&captures[index], registers);
    size += (uint32_t)sizeof *slots + slots[index].capacity;
  }
  return size;
}

static struct kw_slot *next_slot(struct kw_slot *slot) {
  return (struct kw_slot *)((char *)(slot + 1) + slot->capacity);
}

void kw_capture_inputs(const struct kw_function *function, const struct kw_registers *registers,
                       const struct kw_slot *slots, char *values) {
  const struct kw_capture *captures = kw_in_plan(function->captures);
  struct kw_slot *slot = (struct kw_slot *)(values + function->values_size);
  for (int index = 0; index < function->capture_count; index++, slot = next_slot(slot)) {
    *slot = slots[index];
    if (!slot->capacity) continue;
    if (captures[index].flags & KW_CAPTURE_AFTER) {
      slot[1].length = slot->length;
      slot->length = KW_SLOT_UNREAD;
    } else {
      kw_copy(slot + 1, (const void *)kw_word_at(registers, captures[index].pointer.from),
              slot->length & ~KW_SLOT_CUT);
    }
  }
}

void kw_capture_outputs(const struct kw_frame *frame) {
  const struct kw_function *function = frame->binding->function;
  const struct kw_capture *captures = kw_in_plan(function->captures);
  struct kw_slot *slot = (struct kw_slot *)(frame->values + function->values_size);
  for (int index = 0; index < function->capture_count; index++, slot = next_slot(slot)) {
    const struct kw_capture *capture = &captures[index];
    if (!(capture->flags & KW_CAPTURE_AFTER) || !slot->capacity) continue;
    uintptr_t address = kw_word_at(frame->values, capture->pointer.to);
    uint32_t planned = slot[1].length, limit = planned & ~KW_SLOT_CUT;
    uint32_t length = readable_length(address, limit, capture->flags & KW_CAPTURE_STRING, frame->stack);
    if (length == KW_SLOT_UNREAD) continue;
    kw_copy(slot + 1, (const void *)address, length);
    slot->length = (uint16_t)(length == limit ? planned : length);
  }
}
