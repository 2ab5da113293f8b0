/* raygrad: differentiable geometry queries. Start with base.h, then scene.h. */
#ifndef RAYGRAD_RAYGRAD_H
#define RAYGRAD_RAYGRAD_H

#include "raygrad/acoustics.h"
#include "raygrad/animate.h"
#include "raygrad/base.h"
#include "raygrad/camera.h"
#include "raygrad/device.h"
#include "raygrad/diffraction.h"
#include "raygrad/diffuse_paths.h"
#include "raygrad/edge_sampling.h"
#include "raygrad/edges.h"
#include "raygrad/mesh.h"
#include "raygrad/mixed.h"
#include "raygrad/operation.h"
#include "raygrad/paths.h"
#include "raygrad/points.h"
#include "raygrad/proximity.h"
#include "raygrad/radio.h"
#include "raygrad/radio_maps.h"
#include "raygrad/raster.h"
#include "raygrad/reflections.h"
#include "raygrad/scattering.h"
#include "raygrad/scene.h"
#include "raygrad/scene_diffraction.h"
#include "raygrad/sdf.h"
#include "raygrad/surfels.h"
#include "raygrad/visibility.h"
#include "raygrad/wave.h"
#include "raygrad/wedges.h"

#endif
