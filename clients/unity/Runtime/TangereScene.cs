using System.Collections.Generic;
using System.Linq;
using System.Runtime.InteropServices;
using UnityEngine;

namespace Tangere
{
    /// <summary>Shows a server's scene as children of this object, which places and scales it.</summary>
    public sealed class TangereScene : MonoBehaviour
    {
        public Server Server = new Server();
        [Tooltip("Each body is drawn with a copy of this, in its own colour.")]
        public Material Material;

        readonly Dictionary<Body, GameObject> objects = new Dictionary<Body, GameObject>();
        readonly Dictionary<Surface, (Mesh Mesh, Material Material)> looks = new Dictionary<Surface, (Mesh, Material)>();
        SceneMirror mirror;
        bool hasStarted, hasChanged;

        // The first connection waits for Start, so that a script's Awake can give a token.
        void Start()
        {
            hasStarted = true;
            OnEnable();
        }

        void OnEnable()
        {
            if (!hasStarted) return;
            if (Material == null) throw new TangereException("give TangereScene a Material to draw with");
            mirror = new SceneMirror(Server, Convention.Unity);
            mirror.Changed += Show;
            mirror.Removed += Hide;
        }

        void LateUpdate()
        {
            mirror?.Update();
            foreach (var (body, shown) in objects)
            {
                var (at, pose) = (body.Pose.Position, body.Pose);
                shown.transform.localPosition = new Vector3((float)at.X, (float)at.Y, (float)at.Z);
                shown.transform.localRotation = new Quaternion((float)pose.X, (float)pose.Y, (float)pose.Z, (float)pose.W);
            }
            if (hasChanged) DestroyUnusedLooks();
        }

        void OnDisable()
        {
            mirror?.Dispose();
            mirror = null;
            objects.Keys.ToList().ForEach(Hide);
            DestroyUnusedLooks();
        }

        void Show(Body body)
        {
            if (!objects.TryGetValue(body, out var shown))
            {
                objects[body] = shown = new GameObject(body.Name, typeof(MeshFilter), typeof(MeshRenderer));
                shown.transform.SetParent(transform, false);
            }
            var look = body.Surface == null ? default : LookOf(body.Surface);
            shown.GetComponent<MeshFilter>().sharedMesh = look.Mesh;
            shown.GetComponent<MeshRenderer>().sharedMaterial = look.Material;
            hasChanged = true;
        }

        void Hide(Body body)
        {
            if (objects.Remove(body, out var shown)) Destroy(shown);
            hasChanged = true;
        }

        (Mesh Mesh, Material Material) LookOf(Surface surface)
        {
            if (looks.TryGetValue(surface, out var known)) return known;
            var colours = new Color32[surface.Colours.Length / 3];
            for (var at = 0; at < colours.Length; at++)
                colours[at] = new Color32(surface.Colours[3 * at], surface.Colours[3 * at + 1], surface.Colours[3 * at + 2], 255);
            var mesh = new Mesh
            {
                indexFormat = UnityEngine.Rendering.IndexFormat.UInt32,
                vertices = MemoryMarshal.Cast<float, Vector3>(surface.Vertices).ToArray(),
                normals = MemoryMarshal.Cast<float, Vector3>(surface.Normals).ToArray(),
                colors32 = colours,
                triangles = surface.Triangles,
            };
            var material = new Material(Material);
            // Most shaders ignore the colours of vertices.
            if (colours.Length > 0) material.color = colours[0];
            return looks[surface] = (mesh, material);
        }

        void DestroyUnusedLooks()
        {
            foreach (var surface in looks.Keys.Except(objects.Keys.Select(it => it.Surface)).ToList())
            {
                looks.Remove(surface, out var look);
                Destroy(look.Mesh);
                Destroy(look.Material);
            }
            hasChanged = false;
        }
    }
}
