// The standard transforms, in the plugin language. A version that is not given is 1.0.
float x = p.x, y = p.y, z = p.z, square = dot(p, p), size = length(p), flat = x * x + y * y;
float u = random(next), v = random(next), w = random(next);
vec3 direction = vec3(2 * sqrt(u - u * u) * vec2(cos(TWOPI * v), sin(TWOPI * v)), 2 * u - 1);

@Name: Affine
@Version: 1.1
@Translate: 0 0 0
@Scale: 1 1 1
@Rotate: 0 0 0
return @Translate + @Scale * (p * rotate_euler(radians(@Rotate)));

@Name: Translate
@Translate: 0 0 0
return p + @Translate;

@Name: Rotate Euler
@EulerAngles: 0 0 0
return rotate_euler(radians(@EulerAngles)) * p;

@Name: Scale Center
@Scale: 1
@Center: 0 0 0
return @Center + @Scale * (p - @Center);

@Name: Möbius
@Version: 1.2
@Alpha: 1
@A: 0 0 0
@B: 0 0 0
@R: 0 0 0
return @B + @Alpha * rotate_euler(radians(@R)) * (p - @A);

@Name: Möbius Pow2
@Alpha: 1
@A: 0 0 0
@B: 0 0 0
@R: 0 0 0
p -= @A;
return @B + rotate_euler(radians(@R)) * p * (@Alpha / dot(p, p));

@Name: Spherical
@Version: 1.1
@Offset: 0
@Radius: 1
return p * (1 / (@Radius * square + @Offset));

@Name: Sinusoidal
return sin(p);

@Name: Bent
return mix(p, p * vec3(2, 0.5, 2), lessThan(p, vec3(0)));

@Name: Horseshoe
return vec3(x * x - y * y, 2 * x * y, z) * (1 / size);

@Name: Cross
@Version: 1.1
return p * (1 / length(p.xz * p.xz - y * y));

@Name: Cylinder
@Radius: 1
p.xz *= 1 / (0.5 + dot(p.xz, p.xz) / (2 * @Radius));
return p;

@Name: Loonie
@Radius: 1
@Strength: 1
return p * (square < @Radius * @Radius ? sqrt(@Radius * @Radius / square - @Strength) : 1);

@Name: Scry
@Scale: 1
return p * (1 / (size * (square + @Scale)));

@Name: JuliaNxy
@Version: 1.1
@Power: 2
@Y_scale: 1
@Distance: 1
float t = (atan(x, y) + TWOPI * floor(abs(@Power) * u)) / @Power;
return vec3(pow(flat, @Distance / (2 * @Power)) * vec2(cos(t), sin(t)), @Y_scale * z);

@Name: Wedge
@Count: 1
@Angle: 1.570796
@Hole: 0
@Swirl: 0
float a = atan(y, x) + @Swirl * size;
float b = a * (1 - @Angle * @Count / TWOPI) + @Angle * round(a * (@Count / TWOPI));
return (size + @Hole) * vec3(cos(b), sin(b), z);

@Name: Waves
@Version: 1.1
@Mult: 0.99
@Scale: 0.02 0.02 0.02
@Freq: 10 10 5
return @Mult * (p + @Scale * sin(@Freq * p.yzx));

@Name: Splits
@Version: 1.1
@Split: 0 0 0
return p + mix(@Split, -@Split, lessThan(p, vec3(0)));

@Name: Rectangles
@Version: 1.1
@Size: 1 1 1
return mix(p, 2 * @Size * (floor(p / @Size) + 1) - p, notEqual(@Size, vec3(0)));

@Name: Checks
@Version: 1.1
@Size: 1
@Offset: 1 1 1
return p + @Offset * (1 - 2 * mod(dot(round(@Size * p), vec3(1)), 2));

@Name: Grid points
@gridsize: 1
@spread: 1
return @gridsize * round(@spread * p / @gridsize);

@Name: Oscilloscope
@Separation: 1
@Frequency: 3.14159
@Amplitude: 1
@Damping: 0
float s = length(p.xz);
if (abs(y) <= @Separation + @Amplitude * exp(-@Damping * s) * cos(TWOPI * @Frequency * s))
    p.y = -y;
return p;

@Name: Flatten
return vec3(x, y, 0);

@Name: Depth Translate
@Mult: 1
return vec3(x, y, @Mult * log(1 + iter_depth));

@Name: Rand blocks
@Version: 1.3
@height: 1
@gridsize: 1
@blocksize: 1
@power: 0.1
@seed: 42
vec2 b = floor(p.xy / @gridsize);
return vec3(@gridsize * (b + @blocksize * (vec2(u, v) - 0.5)),
            @height * (f_hash2(@seed * b) - pow(w, @power)));

@Name: Pixel flow
@Version: 1.3
@flow_length: 1
@flow_inclination: 0
@flow_azimuth: 0
@pattern_width: 25
@power: 4
@seed: 42
float i = radians(@flow_inclination) * PI, a = radians(@flow_azimuth) * TWOPI;
vec3 b = floor(@pattern_width * p);
b = b + 2 - 4 * vec3(f_hash2(@seed, b.x), f_hash2(@seed, b.y), f_hash2(@seed, b.z));
vec3 flow = @flow_length * vec3(sin(i) * cos(a), sin(i) * sin(a), cos(i));
return p + flow * (pow(u, @power) * f_hash3(@seed * b));

@Name: Crop Sphere
@Version: 1.2
@Hull: 0
@Inside: 1
@Radius: 1
if (size > @Radius)
    return u < @Hull ? p * (@Radius / size) : discarded_point;
return size == @Radius || u < @Inside ? p : discarded_point;

@Name: Crop Cylinder
@Version: 1.2
@Hull: 0
@Edge: 0
@Inside: 1
@Radius: 0.5
@Zmin: -1
@Zmax: 1
bool wide = sqrt(flat) > @Radius, high = z > @Zmax, low = min(z, @Zmax) < @Zmin;
if (wide && u >= @Hull || high && v >= @Hull || low && w >= @Hull)
    return discarded_point;
if (int(wide) + int(high) + int(low) > 1 && random(next) >= @Edge)
    return discarded_point;
return vec3(p.xy * (wide ? @Radius / sqrt(flat) : 1), max(min(z, @Zmax), @Zmin));

@Name: Crop Cuboid
@Version: 1.1
@Faces: 0
@Edges: 0
@Inside: 1
@Min: -1 -1 -1
@Max: 1 1 1
vec3 q = clamp(p, @Min, @Max);
float bounds = dot(vec3(equal(q, @Min)) + vec3(equal(q, @Max)), vec3(1));
float chance = bounds == 0 ? @Inside : bounds == 1 ? @Faces : bounds == 2 ? @Edges : 0;
return u < chance ? q : discarded_point;

@Name: Cube
@Version: 1.1
return 0.5 - vec3(u, v, w);

@Name: Sphere
@Radius: 1
@Fill: 0
return @Radius * mix(1, pow(w, 1.0 / 3), @Fill) * direction;

@Name: Gaussian Blur
@Radius: 1
return @Radius * sqrt(-2 * log(1 - w)) * direction;

@Name: Möbius-strip
@v_mult: 1
float across = @v_mult * (v - 0.5), a = 1 + across * cos(PI * u);
return vec3(a * cos(TWOPI * u), a * sin(TWOPI * u), across * sin(PI * u));

@Name: Roman
u *= TWOPI;
v *= PI / 2;
return cos(v) * vec3(sin(v) * sin(u), sin(v) * cos(u), cos(v) * cos(u) * sin(u));

@Name: Umbilic torus
u = TWOPI * u - PI;
v = TWOPI * v - PI;
float a = 7 + cos(u / 3 - 2 * v) + 2 * cos(u / 3 + v);
return vec3(a * sin(u), a * cos(u), sin(u / 3 - 2 * v) + 2 * sin(u / 3 + v));

@Name: Klein bottle
float C = cos(TWOPI * u), S = sin(TWOPI * u), V = cos(TWOPI * v), C2 = C * C;
float ring = (1 - C2) * (1 - 16 * C2 * C2), girth = 3 + 5 * C * S;
return vec3(-2.0 / 15 * C * (V * girth + 30 * S * (C2 * C2 * (3 - 2 * C2) - 1)),
            -1.0 / 15 * S * (V * ring * girth - 60 * S),
            2.0 / 15 * girth * sin(TWOPI * v));

@Name: Clifford
@A: -1.4
@B: 1
@C: 1.6
@D: 0.7
@E: 1
@F: 1
vec3 rate = vec3(@A, @C, @E);
return sin(rate * p.yzx) + vec3(@B, @D, @F) * cos(rate * p);

@Name: pdj
@A: -2.7
@B: -0.09
@C: -0.86
@D: -2.2
@E: 1
@F: 1
return sin(vec3(@A, @C, @E) * p.yzx) - cos(vec3(@B, @D, @F) * p);

@Name: Hénon
@A: 1.76
@B: 0.1
return vec3(@A - y * y - @B * z, x, y);

@Name: Lozi
@A: 1
@B: 0.75
return vec3(1 - @A * abs(x) - @B * y, x, z);

@Name: Hopalong
@A: 2
@B: 10
@C: 4
return vec3(y - sign(x) * sqrt(abs(@B * x - @C)), @A - x, z);

@Name: Ikeda
@U: 0.6
float t = 0.4 - 6 / (1 + flat);
return vec3(1 + @U * (x * cos(t) - y * sin(t)), @U * (x * sin(t) + y * cos(t)), z);

@Name: Tinkerbell
@A: 0.9
@B: -0.6013
@C: 2
@D: 0.5
return vec3(x * x - y * y + @A * x + @B * y, 2 * x * y + @C * x + @D * y, z);

@Name: Mira
@A: 0.5
@B: -0.1
float t = y + @A * (1 - @B * y * y) + @A * x + 2 * (1 - @A) * x * x / (1 + x * x);
return vec3(t, @A * t + 2 * (1 - @A) * t * t / (1 + t * t) - x, z);

@Name: Lorenz
@Sigma: 10
@Rho: 28
@Beta: 2.66666666666667
@Scale: 1
p *= @Scale;
return p + 0.001 * vec3(@Sigma * (p.y - p.x), p.x * (@Rho - p.z) - p.y, p.x * p.y - @Beta * p.z);

@Name: SSA
@RadialPower: 1
@Alpha: 0.82440102
@Beta: 0.06804633
@Gamma: -0.49370503
@Delta: 3
@Lambda: -0.78609264
@Power: 4
float rho = pow(square, @RadialPower), a = @Power * atan(y, x), b = @Power * atan(sqrt(flat), z);
vec3 q = pow(rho, @Power) * vec3(cos(a) * sin(b), -sin(a) * sin(b), -cos(b));
return @Delta * ((@Lambda + @Alpha * rho + @Beta * dot(p, q)) * p + @Gamma * q);
