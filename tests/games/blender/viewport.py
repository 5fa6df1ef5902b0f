"""Takes Blender's viewport through solid, edit and wireframe views, then quits: blender --python viewport.py

Blender draws wide lines and edit mode's edges with geometry shaders, and vertices as sized points.
"""

from collections.abc import Iterator

import bpy  # type: ignore[import-not-found]


def views() -> Iterator[None]:
    """Sets up each view in turn, and yields for it to be drawn."""
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    space = area.spaces.active
    space.region_3d.view_distance = 5
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.mesh.primitive_torus_add(location=(0, 0, -1), major_segments=16, minor_segments=6)
        bpy.ops.mesh.primitive_monkey_add()
    space.overlay.show_wireframes = True
    yield
    with bpy.context.temp_override(window=window, area=area):
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_random(seed=1, action="DESELECT")
    yield
    space.shading.type = "WIREFRAME"
    yield


def show(steps: Iterator[None]) -> None:
    for _ in steps:
        with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
            bpy.ops.wm.redraw_timer(type="DRAW_WIN_SWAP", iterations=1)
    bpy.ops.wm.quit_blender()


bpy.context.preferences.view.show_splash = False
bpy.context.preferences.system.viewport_aa = "FXAA"
bpy.app.timers.register(lambda: show(views()))
