/* That the typed structs line up with the table, and that the kernels give the same for wedges in a
 * table, in paths of mixed orders, as for each row's own. */
#include "backend/cpu/simd.h"
#include "backend/stage.h"
#include "harness.h"
#include "wave/diffraction.h"

RG_ROW_BUILDS(rg_diffraction_kernel);
RG_ROW_BUILDS(rg_edge_points_kernel);

#define DEGREE (M_PI / 180)

static double frequency = 3.5e9, eps_r = 5.24, sigma = 0.123087;

static rg_materials concrete(void) {
    return (rg_materials){RG_ARRAY(&eps_r, 1), RG_ARRAY(&sigma, 1),
                          .frequency = RG_SCALAR(&frequency)};
}

static void tabulated_values_through_the_typed_functions(void) {
    double x = 1, value[2];
    OK(rg_wave_transition_function(&(rg_transition){RG_SCALAR(&x), RG_ARRAY(value, 2)}, NULL));
    CHECK_NEAR(value[1], 0.232199, 1e-6);

    double in[] = {270 * DEGREE, 45 * DEGREE, 250 * DEGREE, 5, 3.5e9, 90 * DEGREE};
    OK(rg_wave_wedge_coefficient(&(rg_wedge_coefficient){RG_SCALAR(in), RG_SCALAR(in + 1),
                                                         RG_SCALAR(in + 2), RG_SCALAR(in + 3),
                                                         RG_SCALAR(in + 4), RG_SCALAR(in + 5),
                                                         .hard = RG_ARRAY(value, 2)},
                                 NULL));
    CHECK_NEAR(value[0], 0.126278, 1e-6);

    double start[] = {0, 0, -9}, end[] = {0, 0, 9}, arms[] = {2, 0, 0, 0, -2, 0}, n0[3], n1[3];
    OK(rg_wave_wedge_normals(&(rg_wedge_normals){RG_ARRAY(start, 3), RG_ARRAY(end, 3),
                                                 RG_ARRAY(arms, 3), RG_ARRAY(arms + 3, 3),
                                                 .n0 = RG_ARRAY(n0, 3), .n1 = RG_ARRAY(n1, 3)},
                             NULL));
    double source[] = {10 * cos(in[1]), 10 * sin(in[1]), 0}, gain;
    double target[] = {10 * cos(in[2]), 10 * sin(in[2]), 0};
    rg_wedge_path path = {RG_ARRAY(source, 3),
                          RG_ARRAY(target, 3),
                          RG_ARRAY(start, 3),
                          RG_ARRAY(end, 3),
                          RG_ARRAY(n0, 3),
                          RG_ARRAY(n1, 3),
                          .tx_polarization = RG_ARRAY(end, 3),
                          .materials = concrete(),
                          .path_gain = RG_SCALAR(&gain)};
    OK(rg_wave_wedge_field(&path, roomy_context()));
    CHECK_NEAR(10 * log10(gain), -98.271, 1e-3);
    path.dipole = 1; /* the axis is 9 long */
    OK(rg_wave_wedge_field(&path, roomy_context()));
    CHECK_NEAR(10 * log10(gain / 81), -98.271, 1e-3);
}

/* Three skew screens between a source and a target. */
enum { ROWS = 6, CELLS = 2 };
static double starts[] = {-5, -9, 0, 0, -9, 1, 6, -9, 0}, ends[] = {-4, 9, 1, 0, 9, 1, 5, 9, 0.5};
static double fronts[] = {-18, 1, 0, -18, 0, 0, -18, -1, 0},
              backs[] = {18, -1, 0, 18, 0, 0, 18, 1, 0};
static double source[] = {-12, 1, -1}, target[] = {13, -2, -1}, axis[] = {0, 1, 1};

/* Rows 3 and 4 are inert, and the last is in no cell. */
static int32_t wedge_ids[ROWS][3] = {{0, -1, -1}, {0, 1, -1}, {0, 1, 2},
                                     {-1, 1, 2},  {1, 1, -1}, {0, -1, 2}};
static int32_t ids[ROWS][4] = {{0, 0, -1, 0}, {0, 0, -1, 1}, {0, 0, -1, 1},
                               {0, 0, -1, 0}, {0, 0, -1, 0}, {0, 0, -1, -1}};

static void run_on_table(const rg_row_kernel *kernel, rg_job *job) {
    static const rg_stage stage = {
        .ports = {
            [DIFFRACTION_WEDGE_START] = {RG_READS, 0, 3}, [DIFFRACTION_POWER] = {RG_WRITES, 0, 1}}};
    rg_port_data *ports = job->ports;
    ports[DIFFRACTION_IDS] = (rg_port_data){ids, .length = ROWS, .width = 4};
    ports[DIFFRACTION_WEDGE_IDS] = (rg_port_data){wedge_ids, .length = ROWS, .width = 3};
    ports[MATERIAL_EPS_R] = (rg_port_data){&eps_r, .length = 1, .width = 1};
    ports[MATERIAL_SIGMA] = (rg_port_data){&sigma, .length = 1, .width = 1};
    ports[MATERIAL_FREQUENCY] = (rg_port_data){&frequency, .length = 1, .width = 1};
    ports[DIFFRACTION_SOURCE] = (rg_port_data){source, .length = 1, .width = 3};
    ports[DIFFRACTION_SOURCE_FIELD] = (rg_port_data){axis, .length = 1, .width = 3};
    ports[DIFFRACTION_TARGET] = (rg_port_data){target, .length = 1, .width = 3};
    double *table[] = {starts, ends, fronts, backs};
    for (int k = 0; k < 4; k++)
        ports[DIFFRACTION_WEDGE_START + k] = (rg_port_data){
            table[k], ports[DIFFRACTION_WEDGE_START + k].derivative, .length = 3, .width = 3};
    job->precision = RG_FLOAT64;
    job->rows = ROWS;
    job->slots = 1;
    rg_set_dim(&job->dims, 'M', 1);
    rg_stage own = stage;
    own.kernel = kernel;
    rg_arena arena = rg_arena_over(roomy_context()->workspace);
    OK(rg_run_stage(&own, job, &arena));
}

static rg_wedge_path first_screens(int order) {
    return (rg_wedge_path){RG_ARRAY(source, 3),
                           RG_ARRAY(target, 3),
                           RG_ARRAY(starts, order, 3),
                           RG_ARRAY(ends, order, 3),
                           RG_ARRAY(fronts, order, 3),
                           RG_ARRAY(backs, order, 3),
                           .tx_polarization = RG_ARRAY(axis, 3),
                           .materials = concrete()};
}

static void mixed_orders_have_the_points_of_each_alone(void) {
    double points[ROWS][9];
    bool valid[ROWS];
    rg_job job = {.wanted = RG_BIT(DIFFRACTION_POINTS) | RG_BIT(DIFFRACTION_VALID)};
    job.outputs = job.wanted;
    job.ports[DIFFRACTION_POINTS] = (rg_port_data){points, .length = ROWS, .width = 9};
    job.ports[DIFFRACTION_VALID] = (rg_port_data){valid, .length = ROWS, .width = 1};
    run_on_table(&rg_edge_points_kernel, &job);
    for (int row = 0; row < ROWS; row++) {
        double expected[9] = {0};
        int order = row < 3 ? row + 1 : row == 5;
        CHECK(valid[row] == (order > 0));
        rg_wedge_path path = first_screens(order);
        path.points = RG_ARRAY(expected, order, 3);
        if (order)
            OK(rg_wave_wedge_chain_field(&path, roomy_context()));
        for (int k = 0; k < 9; k++)
            CHECK_NEAR(points[row][k], expected[k], 1e-12);
    }
}

static void cells_hold_the_weighted_sums_and_give_their_gradients(void) {
    double weights[ROWS] = {2, 3, 5, 7, 11, 13}, seeds[CELLS] = {0.5, 4}, power[CELLS], gradient[9];
    rg_job job = {.wanted = RG_BIT(DIFFRACTION_POWER), .outputs = RG_BIT(DIFFRACTION_POWER)};
    job.ports[DIFFRACTION_WEIGHT] = (rg_port_data){weights, .length = ROWS, .width = 1};
    job.ports[DIFFRACTION_POWER] = (rg_port_data){power, seeds, .length = CELLS, .width = 1};
    run_on_table(&rg_diffraction_kernel, &job);
    job.pass = RG_VJP;
    job.wanted |= RG_BIT(DIFFRACTION_WEDGE_START);
    job.ports[DIFFRACTION_WEDGE_START].derivative = gradient;
    run_on_table(&rg_diffraction_kernel, &job);

    double expected_power[CELLS] = {0}, expected_gradient[9] = {0};
    for (int row = 0; row < 3; row++) {
        double gain, own[9] = {0}, seed = weights[row] * seeds[ids[row][DIFFRACTION_CELL]];
        rg_wedge_path path = first_screens(row + 1);
        rg_wedge_path gradients = {.start = RG_ARRAY(own, row + 1, 3),
                                   .path_gain = RG_SCALAR(&seed)};
        path.path_gain = RG_SCALAR(&gain);
        OK(rg_wave_wedge_chain_field(&path, roomy_context()));
        OK(rg_wave_wedge_chain_field_vjp(&path, &gradients, roomy_context()));
        expected_power[ids[row][DIFFRACTION_CELL]] += weights[row] * gain;
        for (int k = 0; k < 9; k++)
            expected_gradient[k] += own[k];
    }
    for (int cell = 0; cell < CELLS; cell++)
        CHECK_NEAR(power[cell] / expected_power[cell], 1, 1e-10);
    for (int k = 0; k < 9; k++)
        CHECK_NEAR(gradient[k], expected_gradient[k],
                   1e-9 * fabs(expected_gradient[k / 3 * 3 + 2]));
}

void run_tests(void) {
    RUN(tabulated_values_through_the_typed_functions);
    RUN(mixed_orders_have_the_points_of_each_alone);
    RUN(cells_hold_the_weighted_sums_and_give_their_gradients);
}
