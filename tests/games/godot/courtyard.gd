# A ring of pillars around a fountain, for Godot 3's GL 3.3 renderer. It uses S3TC and RGTC textures,
# instancing, particles moved by transform feedback, MSAA and shadows. The last frames are wireframes.
extends Spatial

const SOLID_FRAMES = 6
const WIREFRAME_FRAMES = 2
const PILLARS = 10
const TEXTURE_SIZE = 64

var camera = Camera.new()
var frame = 0


func _ready():
	VisualServer.set_debug_generate_wireframes(true)
	add_child(camera)
	add_lights()
	var stone = stone_material()
	add_floor(stone)
	add_pillars(stone)
	add_fountain(stone)
	add_banner()


func _process(_delta):
	var angle = 0.1 * frame
	camera.look_at_from_position(Vector3(5 * sin(angle), 2.6, 5 * cos(angle)), Vector3.UP * 0.5, Vector3.UP)
	if frame == SOLID_FRAMES:
		get_viewport().debug_draw = Viewport.DEBUG_DRAW_WIREFRAME
	frame += 1
	if frame == SOLID_FRAMES + WIREFRAME_FRAMES:
		get_tree().quit()


func brick_texel(x, y):
	var row = y / 8
	if y % 8 == 0 or (x + 8 * row) % 16 == 0:
		return Color(0.3, 0.3, 0.3)
	return Color.from_hsv(0.02 + 0.015 * ((row + x / 16) % 5), 0.5, 0.7 + 0.03 * (y % 8))


func ripple_texel(x, y):
	return Color(0.5 + 0.2 * sin(x * TAU / 16), 0.5 + 0.2 * sin(y * TAU / 8), 1)


func banner_texel(x, y):
	var distance = Vector2(x, y).distance_to(Vector2.ONE * TEXTURE_SIZE / 2) / TEXTURE_SIZE
	return Color.from_hsv(2 * distance, 0.8, 1, clamp(2 - 4 * distance, 0, 1))


# Godot chooses the format: DXT1, DXT5 for an image with alpha, or RGTC for a normal map.
func compressed_texture(texel_function, source, format):
	var image = Image.new()
	image.create(TEXTURE_SIZE, TEXTURE_SIZE, false, Image.FORMAT_RGBA8)
	image.lock()
	for y in TEXTURE_SIZE:
		for x in TEXTURE_SIZE:
			image.set_pixel(x, y, call(texel_function, x, y))
	image.unlock()
	image.generate_mipmaps()
	image.compress(Image.COMPRESS_S3TC, source, 0.7)
	assert(image.get_format() == format)
	var texture = ImageTexture.new()
	texture.create_from_image(image)
	return texture


func stone_material():
	var material = SpatialMaterial.new()
	material.albedo_texture = compressed_texture("brick_texel", Image.COMPRESS_SOURCE_SRGB, Image.FORMAT_DXT1)
	material.normal_enabled = true
	material.normal_texture = compressed_texture("ripple_texel", Image.COMPRESS_SOURCE_NORMAL, Image.FORMAT_RGTC_RG)
	material.uv1_scale = Vector3(3, 3, 1)
	return material


func add_lights():
	camera.environment = Environment.new()
	camera.environment.background_mode = Environment.BG_COLOR
	camera.environment.background_color = Color(0.35, 0.55, 0.8)
	camera.environment.ambient_light_color = Color(0.2, 0.2, 0.3)
	var sun = DirectionalLight.new()
	sun.rotation_degrees = Vector3(-45, 110, 0)
	sun.directional_shadow_mode = DirectionalLight.SHADOW_ORTHOGONAL
	sun.directional_shadow_max_distance = 12
	sun.directional_shadow_normal_bias = 0
	sun.shadow_bias = 0.06
	var lantern = OmniLight.new()
	lantern.translation = Vector3(0, 0.7, 1.2)
	lantern.light_color = Color(1, 0.8, 0.4)
	for light in [sun, lantern]:
		light.shadow_enabled = true
		add_child(light)


func add_floor(material):
	var node = MeshInstance.new()
	node.mesh = PlaneMesh.new()
	node.mesh.size = Vector2(9, 9)
	node.material_override = material
	add_child(node)


func add_pillars(material):
	var pillar = CylinderMesh.new()
	pillar.top_radius = 0.15
	pillar.bottom_radius = 0.22
	pillar.height = 1.4
	pillar.radial_segments = 8
	pillar.rings = 1
	var ring = MultiMesh.new()
	ring.transform_format = MultiMesh.TRANSFORM_3D
	ring.mesh = pillar
	ring.instance_count = PILLARS
	for index in PILLARS:
		var place = Vector3(2.4, 0.7, 0).rotated(Vector3.UP, TAU * index / PILLARS)
		ring.set_instance_transform(index, Transform(Basis(), place))
	var node = MultiMeshInstance.new()
	node.multimesh = ring
	node.material_override = material
	add_child(node)


func add_fountain(material):
	var motion = ParticlesMaterial.new()
	motion.direction = Vector3.UP
	motion.spread = 15
	motion.initial_velocity = 6
	var node = Particles.new()
	node.amount = 40
	node.preprocess = 0.5
	node.process_material = motion
	node.draw_pass_1 = CubeMesh.new()
	node.draw_pass_1.size = Vector3.ONE * 0.15
	node.material_override = material
	add_child(node)


func add_banner():
	var node = Sprite.new()
	node.texture = compressed_texture("banner_texel", Image.COMPRESS_SOURCE_GENERIC, Image.FORMAT_DXT5)
	node.position = Vector2(44, 44)
	add_child(node)
