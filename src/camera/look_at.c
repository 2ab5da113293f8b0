#include "backend/cpu/simd.h"
#include "camera/checks.h"
#include "raygrad/camera.h"

RG_ROW_BUILDS(rg_look_at_kernel);

const rg_op rg_op_camera_look_at = {.name = "camera_look_at",
                                    .independent_rows = true,
                                    .arrays = {{"eye", "N,3", RG_DIFFERENTIABLE},
                                               {"target", "N,3", RG_DIFFERENTIABLE},
                                               {"up", "N,3", RG_DIFFERENTIABLE},
                                               {"pose", "N,4,4", RG_OUTPUT | RG_DIFFERENTIABLE}},
                                    .check = rg_check_lines_of_sight,
                                    .stages = {{.kernel = &rg_look_at_kernel,
                                                .rows = 'N',
                                                .ports = {{RG_READS, LOOK_EYE},
                                                          {RG_READS, LOOK_TARGET},
                                                          {RG_READS, LOOK_UP},
                                                          {RG_WRITES, LOOK_POSE}}}}};

RG_TYPED_FUNCTIONS(rg_camera_look_at, camera_look_at, rg_look_at)
