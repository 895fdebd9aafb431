import threading

import gym
import numpy as np
import pytest
from gym.envs.classic_control import rendering

from tf_util.legacy.shims.pyglet import window


def frame(viewer):
    """Returns the picture with its bottom row first, as coordinates count."""
    return viewer.render(return_rgb_array=True)[::-1]


def test_a_pixel_is_filled_if_its_centre_is_inside():
    viewer = rendering.Viewer(40, 30)
    viewer.set_bounds(-2, 2, -1, 2)
    triangle = viewer.draw_polygon([(0, 0), (1.52, 0), (0, 1.52)], color=(1, 0, 0))
    triangle.add_attr(rendering.Transform(translation=(0.5, 0), rotation=np.pi / 2))
    y, x = (np.mgrid[:30, :40] + 0.5) / 10 - np.reshape([1, 2], (2, 1, 1))
    inside = (x < 0.5) & (y > 0) & (0.5 - x + y < 1.52)
    assert np.array_equal(frame(viewer), np.where(inside[..., None], [255, 0, 0], 255))
    assert (frame(viewer) == 255).all()  # It was for one frame.


def test_lines_and_transparency():
    viewer = rendering.Viewer(20, 10)
    viewer.draw_line((0, 2.5), (20, 2.5)).add_attr(rendering.LineStyle(0x00FF))
    viewer.draw_polyline([(10.5, 5), (10.5, 9)], linewidth=3)
    viewer.draw_polygon([(0, 8), (2, 8), (2, 10), (0, 10)])._color.vec4 = (0, 0, 0, 0.2)
    expected = np.full((10, 20), 255)
    expected[2, :8] = expected[2, 16:] = expected[5:9, 9:12] = 0
    expected[8:, :2] = 204
    assert np.array_equal(frame(viewer)[..., 0], expected)


def test_each_thread_draws_into_its_own_window():
    from pyglet import gl

    viewer, other = rendering.Viewer(2, 2), rendering.Viewer(2, 2)

    class Interrupted(rendering.FilledPolygon):
        def render1(self):
            thread = threading.Thread(target=lambda: (other.render(), gl.glColor3f(0, 1, 0)))
            thread.start()
            thread.join()
            super().render1()

    viewer.add_geom(Interrupted([(0, 0), (2, 0), (2, 2), (0, 2)]))
    assert not frame(viewer).any()


def test_car_racing_sees_its_road_without_a_display():
    env = gym.make("CarRacing-v0", verbose=0)
    env.seed(0)
    env.reset()
    for _ in range(50):
        seen = env.step([0, 0, 0])[0]
    assert seen[71, 48].tolist() == [204, 0, 0]  # The car
    assert np.abs(seen[55, 48] - 104.0).max() < 5  # The road ahead
    assert seen[55, 5].tolist() in ([102, 204, 102], [102, 229, 102])  # The grass
    assert seen[88:, :12].any() and not seen[84:, -5:].any()  # The score, on black


def test_a_window_shows_the_frame_and_reports_keys(monkeypatch):
    import pygame
    from pyglet.window import key

    monkeypatch.setattr(window, "has_display", lambda: True)
    env, pressed = gym.make("Pendulum-v0"), []
    env.reset()
    env.step([2.0])
    picture = env.render("rgb_array")
    shown = pygame.surfarray.array3d(pygame.display.get_surface())
    assert np.array_equal(shown.transpose(1, 0, 2), picture) and picture.std() > 0
    env.viewer.window.on_key_press = lambda symbol, modifiers: pressed.append(symbol)
    pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_LEFT))
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    assert (env.render(), pressed) == (False, [key.LEFT])
    env.close()

    image = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    viewer = rendering.SimpleImageViewer()
    viewer.imshow(image)
    shown = pygame.surfarray.array3d(pygame.display.get_surface())
    assert np.array_equal(shown.transpose(1, 0, 2), image)
    viewer.close()


def test_the_rest_of_pyglet_names_the_package():
    with pytest.raises(ImportError, match=r'pyglet\.app.*pip install "pyglet<2"'):
        import pyglet.app  # noqa: F401
