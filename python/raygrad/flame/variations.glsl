// The variations of Draves and Reckase, "The Fractal Flame Algorithm" (2008), and a few later ones.
// Here p is a vec2. A result is multiplied by the weight w afterward. The xform's map takes (x, y)
// to (a x + b y + c, d x + e y + f), with abc and def as given.
float x = p.x, y = p.y, square = dot(p, p), r = length(p), tiny = 1e-10;
float theta = atan(x, y), phi = atan(y, x), sine = x / r, cosine = y / r;
float u = random(next), v = random(next);
float bell = random(next) + random(next) + random(next) + random(next) - 2;
vec2 direction = vec2(cos(TWOPI * v), sin(TWOPI * v));

@Name: linear
return p;

@Name: sinusoidal
return sin(p);

@Name: spherical
return p * (1 / (square + tiny));

@Name: swirl
return vec2(x * sin(square) - y * cos(square), x * cos(square) + y * sin(square));

@Name: horseshoe
return vec2((x - y) * (x + y), 2 * x * y) * (1 / (r + tiny));

@Name: polar
return vec2(theta * (1 / PI), r - 1);

@Name: handkerchief
return r * vec2(sin(theta + r), cos(theta - r));

@Name: heart
return r * vec2(sin(theta * r), -cos(theta * r));

@Name: disc
return theta * (1 / PI) * vec2(sin(PI * r), cos(PI * r));

@Name: spiral
return vec2(cosine + sin(r), sine - cos(r)) * (1 / (r + tiny));

@Name: hyperbolic
return vec2(sine / (r + tiny), y);

@Name: diamond
return vec2(sine * cos(r), cosine * sin(r));

@Name: ex
float first = pow(sin(theta + r), 3), second = pow(cos(theta - r), 3);
return r * vec2(first + second, first - second);

@Name: julia
return (u < 0.5 ? sqrt(r) : -sqrt(r)) * vec2(cos(theta / 2), sin(theta / 2));

@Name: bent
return mix(p, p * vec2(2, 0.5), lessThan(p, vec2(0)));

@Name: waves
vec2 offset = vec2(abc.z, def.z);
return p + vec2(abc.y, def.y) * sin(p.yx * (1 / (offset * offset + tiny)));

@Name: fisheye
return p.yx * (2 / (r + 1));

@Name: popcorn
return p + vec2(abc.z, def.z) * sin(tan(3 * p.yx));

@Name: exponential
return exp(x - 1) * vec2(cos(PI * y), sin(PI * y));

@Name: power
return pow(r, sine) * vec2(cosine, sine);

@Name: cosine
return vec2(cos(PI * x) * cosh(y), -sin(PI * x) * sinh(y));

@Name: rings
float gap = abc.z * abc.z + tiny;
return (mod(r + gap, 2 * gap) - gap + r * (1 - gap)) * vec2(cosine, sine);

@Name: fan
float blade = PI * (abc.z * abc.z + tiny), t = theta + def.z;
t = theta + (t - blade * trunc(t / blade) > blade / 2 ? -blade : blade) / 2;
return r * vec2(cos(t), sin(t));

@Name: blob
@blob_low: 0
@blob_high: 1
@blob_waves: 1
return p * mix(@blob_low, @blob_high, (sin(@blob_waves * theta) + 1) / 2);

@Name: pdj
@pdj_a: 0
@pdj_b: 0
@pdj_c: 0
@pdj_d: 0
return vec2(sin(@pdj_a * y) - cos(@pdj_b * x), sin(@pdj_c * x) - cos(@pdj_d * y));

@Name: fan2
@fan2_x: 0
@fan2_y: 0
float blade = PI * (@fan2_x * @fan2_x + tiny), t = theta + @fan2_y;
t = theta + (t - blade * trunc(t / blade) > blade / 2 ? -blade : blade) / 2;
return r * vec2(sin(t), cos(t));

@Name: rings2
@rings2_val: 0
float gap = @rings2_val * @rings2_val + tiny;
return (r * (2 - gap) - 2 * gap * floor((r + gap) / (2 * gap))) * vec2(sine, cosine);

@Name: eyefish
return p * (2 / (r + 1));

@Name: bubble
return p * (4 / (square + 4));

@Name: cylinder
return vec2(sin(x), y);

@Name: perspective
@perspective_angle: 0
@perspective_dist: 0
float tilt = @perspective_angle * PI / 2;
return vec2(x, y * cos(tilt)) * (@perspective_dist / (@perspective_dist - y * sin(tilt)));

@Name: noise
return u * p * direction;

@Name: julian
@julian_power: 1
@julian_dist: 1
float t = (phi + TWOPI * floor(abs(@julian_power) * u)) * (1 / @julian_power);
return pow(square, @julian_dist / @julian_power / 2) * vec2(cos(t), sin(t));

@Name: juliascope
@juliascope_power: 1
@juliascope_dist: 1
float sector = floor(abs(@juliascope_power) * u);
float t = (phi * (1 - 2 * mod(sector, 2)) + TWOPI * sector) * (1 / @juliascope_power);
return pow(square, @juliascope_dist / @juliascope_power / 2) * vec2(cos(t), sin(t));

@Name: blur
return u * direction;

@Name: gaussian_blur
return bell * direction;

@Name: radial_blur
@radial_blur_angle: 0
float tilt = @radial_blur_angle * PI / 2, t = phi + w * bell * sin(tilt);
return (r * vec2(cos(t), sin(t)) + (w * bell * cos(tilt) - 1) * p) * (1 / w);

@Name: pie
@pie_slices: 6
@pie_rotation: 0
@pie_thickness: 0.5
float t = @pie_rotation + TWOPI / @pie_slices * (round(u * @pie_slices) + v * @pie_thickness);
return random(next) * vec2(cos(t), sin(t));

@Name: ngon
@ngon_sides: 5
@ngon_power: 3
@ngon_circle: 1
@ngon_corners: 2
float side = TWOPI / @ngon_sides, t = phi - side * ceil(phi / side - 0.5);
return p * ((@ngon_corners * (1 / (cos(t) + tiny) - 1) + @ngon_circle)
            / (pow(square, @ngon_power / 2) + tiny));

@Name: curl
@curl_c1: 1
@curl_c2: 0
float along = 1 + @curl_c1 * x + @curl_c2 * (x * x - y * y), across = (@curl_c1 + 2 * @curl_c2 * x) * y;
return vec2(x * along + y * across, y * along - x * across) * (1 / (along * along + across * across));

@Name: rectangles
@rectangles_x: 1
@rectangles_y: 1
vec2 size = vec2(@rectangles_x, @rectangles_y);
return mix(p, (2 * floor(p / size) + 1) * size - p, notEqual(size, vec2(0)));

@Name: arch
float t = u * (PI * w);
return sin(t) * vec2(1, tan(t));

@Name: tangent
return vec2(sin(x), sin(y)) * (1 / cos(y));

@Name: square
return vec2(u, v) - 0.5;

@Name: rays
return w * tan(u * (PI * w)) / (square + tiny) * vec2(cos(x), sin(y));

@Name: blade
float t = u * r * w;
return x * vec2(cos(t) + sin(t), cos(t) - sin(t));

@Name: secant2
return vec2(x, 1 / cos(w * r) - sign(cos(w * r)));

@Name: twintrian
float t = u * r * w, level = log(sin(t) * sin(t)) * (1 / log(10)) + cos(t);
return x * vec2(level, level - PI * sin(t));

@Name: cross
return p * inversesqrt(pow(x * x - y * y, 2) + tiny);

@Name: pre_blur
return bell * direction;

@Name: splits
@splits_x: 0
@splits_y: 0
vec2 gap = vec2(@splits_x, @splits_y);
return p + mix(gap, -gap, lessThan(p, vec2(0)));

@Name: loonie
return p * (square < w * w ? sqrt(w * w / square - 1) : 1);

@Name: elliptic
float mean = max((length(p + vec2(1, 0)) + length(p - vec2(1, 0))) / 2, 1);
return 2 / PI * vec2(asin(clamp(x / mean, -1, 1)), log(mean + sqrt(mean - 1)) * (y > 0 ? 1 : -1));

@Name: bipolar
@bipolar_shift: 0
vec2 left = p + vec2(1, 0), right = p - vec2(1, 0);
float turn = atan(2 * y, square - 1) * (1 / PI) - @bipolar_shift;
return vec2(log(dot(left, left) / dot(right, right)) * (0.5 / PI), turn - 2 * round(turn / 2));
