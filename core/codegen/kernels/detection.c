/* An SSD's last step. A box's offsets are `width` elements apart, and its scores `columns`. */
struct nn_detector {
  int32_t boxes, width, columns, classes, most, classes_per_box, most_per_class;
  float least_score, most_overlap, scales[4];
  const struct nn_grid *offset_grid, *score_grid, *anchor_grid;
};

struct nn_detections {
  float *boxes, *classes, *scores, *count;
};

/* From centres and sizes to (top, left, bottom, right). */
static void nn_decode_boxes(const struct nn_detector* op, const void* offsets, const void* anchors,
                            float* corners) {
  for (int32_t box = 0; box < op->boxes; ++box) {
    for (int32_t axis = 0; axis < 2; ++axis) {
      const double shift = nn_real(op->offset_grid, offsets, box * op->width + axis);
      const double growth = nn_real(op->offset_grid, offsets, box * op->width + 2 + axis);
      const float middle = nn_real(op->anchor_grid, anchors, box * 4 + axis);
      const float size = nn_real(op->anchor_grid, anchors, box * 4 + 2 + axis);
      const float centre = (float)(shift / op->scales[axis] * size + middle);
      const float half = (float)(exp(growth / op->scales[2 + axis]) * size / 2);
      corners[box * 4 + axis] = centre - half;
      corners[box * 4 + 2 + axis] = centre + half;
    }
  }
}

/* Intersection over union. */
static float nn_overlap(const float* a, const float* b) {
  float area_a = 1, area_b = 1, shared = 1;
  for (int axis = 0; axis < 2; ++axis) {
    const float low_a = nn_smaller(a[axis], a[axis + 2]), high_a = nn_larger(a[axis], a[axis + 2]);
    const float low_b = nn_smaller(b[axis], b[axis + 2]), high_b = nn_larger(b[axis], b[axis + 2]);
    area_a *= high_a - low_a;
    area_b *= high_b - low_b;
    shared *= nn_larger(nn_smaller(high_a, high_b) - nn_larger(low_a, low_b), 0);
  }
  return area_a <= 0 || area_b <= 0 ? 0 : shared / (area_a + area_b - shared);
}

static float nn_score(const struct nn_detector* op, const void* scores, int32_t box,
                      int32_t label) {
  const float score =
      nn_real(op->score_grid, scores, (box + 1) * op->columns - op->classes + label);
  return isnan(score) ? -INFINITY : score;
}

/* Takes the best box out of the running, with those that it hides. Returns it, or -1 for none. */
static int32_t nn_take_best(const struct nn_detector* op, const float* corners, float* running) {
  int32_t best = 0;
  for (int32_t box = 1; box < op->boxes; ++box) best = running[box] > running[best] ? box : best;
  if (running[best] == -INFINITY || !(running[best] >= op->least_score)) return -1;
  for (int32_t box = 0; box < op->boxes; ++box) {
    if (running[box] < op->least_score) continue;
    if (box == best || nn_overlap(corners + 4 * box, corners + 4 * best) > op->most_overlap) {
      running[box] = -INFINITY;
    }
  }
  return best;
}

/* Puts a detection into the ranking of `count` from place `first` on, behind those of its score.
 * The ranking holds `room` at most. Returns its new length. */
static int32_t nn_rank(const struct nn_detections* found, int32_t first, int32_t count,
                       int32_t room, const float* box, int32_t label, float score) {
  int32_t place = first + count;
  for (; place > first && found->scores[place - 1] < score; --place) {
    if (place == first + room) continue;
    memcpy(found->boxes + 4 * place, found->boxes + 4 * (place - 1), 4 * sizeof(float));
    found->classes[place] = found->classes[place - 1];
    found->scores[place] = found->scores[place - 1];
  }
  if (place < first + room) {
    memcpy(found->boxes + 4 * place, box, 4 * sizeof(float));
    found->classes[place] = (float)label;
    found->scores[place] = score;
  }
  return count < room ? count + 1 : room;
}

/* Each class suppresses on its own. */
static void nn_detect_by_class(const struct nn_detector* op, const float* corners,
                               const void* scores, float* running,
                               const struct nn_detections* found) {
  int32_t count = 0;
  for (int32_t label = 0; label < op->classes; ++label) {
    for (int32_t box = 0; box < op->boxes; ++box) running[box] = nn_score(op, scores, box, label);
    for (int32_t taken = 0; taken < op->most_per_class; ++taken) {
      const int32_t box = nn_take_best(op, corners, running);
      if (box < 0) break;
      count = nn_rank(found, 0, count, op->most, corners + 4 * box, label,
                      nn_score(op, scores, box, label));
    }
  }
  *found->count = (float)count;
}

/* Each box takes part with its best score. */
static void nn_detect_by_best_score(const struct nn_detector* op, const float* corners,
                                    const void* scores, float* running,
                                    const struct nn_detections* found) {
  int32_t count = 0;
  for (int32_t box = 0; box < op->boxes; ++box) {
    running[box] = -INFINITY;
    for (int32_t label = 0; label < op->classes; ++label) {
      running[box] = nn_larger(running[box], nn_score(op, scores, box, label));
    }
  }
  for (; count < op->most; ++count) {
    const int32_t box = nn_take_best(op, corners, running);
    if (box < 0) break;
    for (int32_t label = 0, ranked = 0; label < op->classes; ++label) {
      ranked = nn_rank(found, count * op->classes_per_box, ranked, op->classes_per_box,
                       corners + 4 * box, label, nn_score(op, scores, box, label));
    }
  }
  *found->count = (float)count;
}
